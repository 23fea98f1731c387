#include "agent/guest_uids.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/log.h"
#include "base/size.h"
#include "base/text.h"

namespace sheaf::agent {
namespace {

// The record is this word and the uid given last, then a line with each live job and its uid.
constexpr std::string_view kFormat = "guests-1";

keeper::Account account_of(uid_t uid) { return {.uid = uid, .gid = uid}; }

// A guest's gid is its uid.
bool names_a_user_or_group(uid_t number) {
  std::array<char, 16 * kKiB> strings;
  passwd user{};
  passwd* found_user = nullptr;
  getpwuid_r(number, &user, strings.data(), strings.size(), &found_user);
  group members{};
  group* found_group = nullptr;
  const int error = getgrgid_r(number, &members, strings.data(), strings.size(), &found_group);
  return found_user != nullptr || found_group != nullptr || error == ERANGE;
}

}  // namespace

GuestUids::GuestUids(const Home& home, const NodeSettings& settings, GuestLocks locks)
    : path_(home.folder(Daemon::agent) + "/guests"),
      first_(settings.first_guest_uid),
      last_(settings.last_guest_uid),
      locks_(std::move(locks)) {
  if (geteuid() == 0 && !locks_.is_shared()) {
    log::warn("cannot open {}, so each agent on this machine needs guest_uids of its own",
              kGuestLockFile);
  }
  recall();
}

Result<std::optional<keeper::Account>> GuestUids::admit(JobId job, const User& user) {
  if (geteuid() != 0) return std::nullopt;
  if (const auto known = uids_.find(job); known != uids_.end()) return account_of(known->second);
  const uid_t uid = SHEAF_TRY(claim_next());
  uids_[job] = latest_ = uid;
  if (const Result<void> recorded = record(); !recorded) {
    uids_.erase(job);
    locks_.release(uid);
    return fail(recorded.error());
  }
  log::info("uid {} is given to job {} of {}", uid, raw(job), printable(user.name));
  return account_of(uid);
}

void GuestUids::keep_only(const std::set<JobId>& jobs) {
  const auto release = [&](const auto& entry) {
    if (jobs.contains(entry.first)) return false;
    locks_.release(entry.second);
    log::info("uid {} is released by job {}", entry.second, raw(entry.first));
    return true;
  };
  if (std::erase_if(uids_, release) == 0) return;
  // The next agent would release them again.
  if (const Result<void> recorded = record(); !recorded) log::warn("{}", recorded.error().message);
}

Result<uid_t> GuestUids::claim_next() {
  uid_t uid = latest_;
  for (std::int64_t left = std::int64_t{last_} - first_ + 1; left > 0; --left) {
    uid = uid >= first_ && uid < last_ ? uid + 1 : first_;
    const auto has_it = [&](const auto& entry) { return entry.second == uid; };
    if (std::ranges::none_of(uids_, has_it) && !names_a_user_or_group(uid) && locks_.claim(uid)) {
      return uid;
    }
  }
  return fail(ErrorCode::conflict,
              fmt::format("every guest uid from {} to {} is in use", first_, last_),
              "widen guest_uids in the node's configuration");
}

void GuestUids::recall() {
  const std::string text = read_file(path_).value_or("");
  for (const std::string_view line : split(text, '\n')) {
    const auto words = split(line, ' ');
    const auto uid = parse_integer<uid_t>(words.back());
    if (!uid || *uid == 0 || words.size() != 2) continue;
    if (words[0] == kFormat) latest_ = *uid;
    const auto job = parse_integer<std::uint64_t>(words[0]);
    // Another agent can have taken it only if none of the job's keepers was left.
    if (job && locks_.reclaim(*uid)) uids_[JobId{*job}] = *uid;
  }
}

Result<void> GuestUids::record() const {
  std::string text = fmt::format("{} {}\n", kFormat, latest_);
  for (const auto& [job, uid] : uids_) text += fmt::format("{} {}\n", raw(job), uid);
  return replace_file(path_, text);
}

}  // namespace sheaf::agent
