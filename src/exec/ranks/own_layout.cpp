#include "exec/ranks/own_layout.h"

#include <fcntl.h>

#include "base/json.h"
#include "base/posix.h"
#include "base/process.h"

namespace sheaf::keeper {

std::string own_kit() { return environment_variable("SHEAF_JOB_KIT"); }

Result<Layout> own_layout() {
  if (own_kit().empty()) return Layout{.roster = {{.node = host_name()}}};
  return read_file(own_kit().append(kLayoutFile))
      .and_then(from_json<Layout>)
      .map_error([](const Error&) {
        return Error{ErrorCode::forbidden,
                     "this process has a job's variables, but is no part of that job"};
      });
}

Result<Layout> own_layout_with_keys() {
  Layout layout = SHEAF_TRY(own_layout());
  if (layout.roster.size() == 1 || !layout.own().key.empty()) return layout;
  auto keyed = connect_unix(own_kit().append(kDoorFile))
                   .and_then([](const Fd& door) {
                     fcntl(door.get(), F_SETFL, 0);
                     return read_all(door.get(), "the keys");
                   })
                   .and_then(from_json<Layout>);
  if (keyed) return keyed;
  return fail(ErrorCode::forbidden, "only the job's own processes can start others on its nodes");
}

}  // namespace sheaf::keeper
