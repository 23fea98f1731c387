#include "exec/keeper/enclosure.h"

#include <linux/keyctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/posix.h"
#include "exec/cradle/cradle.h"
#include "exec/keeper/call_filter.h"
#include "exec/keeper/landlock.h"
#include "exec/keeper/namespaces.h"
#include "exec/keeper/new_root.h"
#include "exec/keeper/user_side.h"
#include "exec/keeper/view.h"
#include "exec/words.h"
#include "model/execution.h"

namespace sheaf::keeper {
namespace {

Result<void> give_up_privileges(const std::optional<Account>& account) {
  SHEAF_TRY(become(account));
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0) return {};
  return os_error("cannot give up privileges");
}

Result<void> close_by_landlock(const View& view, const std::optional<Account>& account) {
  SHEAF_TRY(give_up_privileges(account));
  const NodeSockets sockets = SHEAF_TRY(confine_to(view));
  Fd listener = SHEAF_TRY(filter_calls({.unix_sockets = sockets == NodeSockets::hidden,
                                        .internet_sockets = view.network,
                                        .own_uid = account.has_value()}));
  return listener ? hand_to_notary(std::move(listener)) : Result<void>();
}

// CRIU would need root's rights to save a process whose system calls are filtered.
Result<void> do_without_filter(bool hides_sockets) {
  if (!hides_sockets)
    return invalid(
        "with the network, this kernel would let a job reach the node's abstract sockets");
  if (syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, nullptr) >= 0 || errno == ENOSYS) return {};
  return os_error("cannot leave the agent's key ring");
}

Result<void> close_by_namespaces(const View& view, const RootPlan& plan,
                                 const std::optional<Account>& account, bool is_cradled) {
  SHEAF_TRY(leave_shared_namespaces(view.network));
  SHEAF_TRY(enter_new_root(view, plan));
  SHEAF_TRY(give_up_privileges(account));
  const bool hides_sockets = !view.network || hide_abstract_sockets() == NodeSockets::hidden;
  if (is_cradled) return do_without_filter(hides_sockets);
  SHEAF_TRY(
      filter_calls({.unix_sockets = hides_sockets, .internet_sockets = true, .neighbours = true}));
  return {};
}

}  // namespace

Enclosure::Enclosure(const Sandbox& sandbox, const Start& start, const Folder& folder)
    : sandbox_(sandbox), start_(start), folder_(folder) {
  if (sandbox.isolation != Isolation::none) gpus_ = devices_of(start.tenancy.gpu_ids);
}

std::vector<std::string> Enclosure::default_variables() const {
  // What programs leave in a home is no result, so that is not the job's directory.
  return {"HOME=" + places_of(folder_, start_.sandbox).tmp, std::string("USER=") + kGuestName,
          std::string("LOGNAME=") + kGuestName, "PATH=" + std::string(kUsualPath)};
}

std::vector<std::string> Enclosure::final_variables() const {
  if (gpus_.cards.empty()) return {};
  // CUDA numbers only the cards that it can open.
  std::string numbers = "CUDA_VISIBLE_DEVICES=0";
  for (std::size_t card = 1; card < gpus_.cards.size(); ++card) {
    numbers.append(",").append(std::to_string(card));
  }
  return {numbers};
}

std::vector<std::string> Enclosure::cradle() const {
  const std::optional<Checkpointing>& asked = start_.limits.checkpoint;
  if (!asked || !asked->transparent || sandbox_.criu.empty()) return {};
  return {std::string(kKeeperPlace), "--cradle", sandbox_.criu};
}

Result<std::optional<Notary>> Enclosure::notary(const std::optional<Account>& account,
                                                Fd& step) const {
  if (sandbox_.isolation != Isolation::landlock || account) return std::nullopt;
  std::vector<std::string> folders;
  for (const Shown& shown : view_of(sandbox_, start_, folder_, gpus_).shown) {
    if (shown.use == Shown::Use::write) folders.push_back(shown.source);
  }
  return SHEAF_TRY(Notary::open(folders, step));
}

Result<pid_t> Enclosure::hand_over() const {
  if (!sandbox_.has_own_root()) return 0;
  if (sandbox_.isolation == Isolation::user_namespaces)
    SHEAF_TRY(enter_user_namespace(geteuid(), getegid()));
  return fork_into_namespaces();
}

Result<void> Enclosure::close(const std::optional<Account>& account) const {
  if (sandbox_.isolation == Isolation::none) return give_up_privileges(account);
  RootPlan plan{.mount_point = folder_.tmp(),
                .uid = account ? account->uid : geteuid(),
                .gid = account ? account->gid : getegid(),
                .shared_memory_mib = start_.limits.memory_mib};
  if (plan.uid == 0) return fail(ErrorCode::forbidden, "no sandbox can hold root");
  const bool is_cradled = !cradle().empty();
  if (is_cradled) plan.uid = plan.gid = kCradleId;
  const View view = view_of(sandbox_, start_, folder_, gpus_);
  return sandbox_.has_own_root() ? close_by_namespaces(view, plan, account, is_cradled)
                                 : close_by_landlock(view, account);
}

}  // namespace sheaf::keeper
