// enclosure.h: puts one step into its Sandbox, by the means that its kind of isolation calls for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "exec/gpu_devices.h"
#include "exec/keeper/folder.h"
#include "exec/keeper/notary.h"
#include "exec/protocol.h"

namespace sheaf::keeper {

class Enclosure {
 public:
  Enclosure(const Sandbox& sandbox, const Start& start, const Folder& folder);

  // NAME=value. The step's own variables win over the first, and lose to the second.
  [[nodiscard]] std::vector<std::string> default_variables() const;
  [[nodiscard]] std::vector<std::string> final_variables() const;

  [[nodiscard]] std::string directory() const { return sandbox_.seen_directory(); }

  // Words to put before the step's own, if it is to run in a cradle.
  [[nodiscard]] std::vector<std::string> cradle() const;

  // If the step needs one. `step` is as in Notary::open.
  [[nodiscard]] Result<std::optional<Notary>> notary(const std::optional<Account>& account,
                                                     Fd& step) const;

  // The rest is for a child of the keeper. With a root of its own, the step goes on in another
  // child, as after fork, and this one must exit. Otherwise it gives 0.
  [[nodiscard]] Result<pid_t> hand_over() const;

  // Becomes the account, inside the sandbox, for good.
  [[nodiscard]] Result<void> close(const std::optional<Account>& account) const;

 private:
  const Sandbox& sandbox_;
  const Start& start_;
  const Folder& folder_;
  GpuDevices gpus_;
};

}  // namespace sheaf::keeper
