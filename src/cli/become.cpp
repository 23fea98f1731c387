#include "cli/become.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/posix.h"
#include "base/process.h"
#include "base/text.h"

namespace sheaf::cli {

std::string spelled(const GivenOption& given) {
  return fmt::format("--{}{}{}", given.name, given.value.empty() ? "" : "=", given.value);
}

bool is_in_a_job() {
  return !environment_variable("SHEAF_JOB_ID").empty() &&
         !environment_variable("SHEAF_KEEPER").empty();
}

tl::unexpected<Error> become(const std::string& program, std::span<const std::string> words) {
  execv(program.c_str(), words_for_exec(words).data());
  return os_error("cannot run " + printable(program));
}

tl::unexpected<Error> become_ranks(const ParsedWords& words) {
  std::vector<std::string> command{"sheaf", "run"};
  for (const GivenOption& given : words.options) command.push_back(spelled(given));
  command.emplace_back("--");
  command.insert(command.end(), words.operands.begin(), words.operands.end());
  return become(sibling_program("sheaf-keeper"), command);
}

}  // namespace sheaf::cli
