#include "porter/named_results.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/text.h"
#include "files/beneath.h"
#include "model/patterns.h"

namespace sheaf::porter {
bool returns_among_others(const Invocation& job, const std::string& path) {
  const bool is_a_task = job.label.find('_') != std::string::npos;
  if (!is_a_task || !job.luggage) return false;
  return std::ranges::any_of(job.luggage->returns, [&](const Return& it) {
    const std::string_view place = has_wildcards(it.path) ? files::parent_of(it.path) : it.path;
    // A folder's name may only look like a pattern.
    return tidy_path(it.destination) == place && path != it.path &&
           (path.starts_with(it.path + "/") ||
            fnmatch(it.path.c_str(), path.c_str(), FNM_PATHNAME | FNM_LEADING_DIR) == 0);
  });
}

}  // namespace sheaf::porter
