#include "model/state.h"

#include "base/enum.h"
#include "base/text.h"

namespace sheaf {

Result<std::vector<State>> parse_states(std::string_view list) {
  std::vector<State> states;
  for (const std::string_view word : split(list, ',')) {
    const auto state = named<State>(lower(trim(word)));
    if (!state) {
      return fail(ErrorCode::usage, in_quotes(word) + " is not a state",
                  "use pending, held, staging, running, suspended, completed, failed or cancelled");
    }
    states.push_back(*state);
  }
  return states;
}

}  // namespace sheaf
