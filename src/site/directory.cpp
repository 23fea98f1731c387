#include "site/directory.h"

#include <grp.h>
#include <pwd.h>
#include <shadow.h>
#include <unistd.h>

#include "base/posix.h"
#include "base/size.h"

namespace sheaf::site {
namespace {

constexpr std::chrono::minutes kFresh{1};
constexpr Duration kPatience{100};

// One of the get*_r functions, with as much room as its answer needs: a group may have thousands.
template <class Entry, class Key, class Take>
void look_up(int (*get)(Key, Entry*, char*, std::size_t, Entry**), std::type_identity_t<Key> key,
             Take take) {
  Entry entry{};
  Entry* found = nullptr;
  std::vector<char> room(kKiB);
  while (get(key, &entry, room.data(), room.size(), &found) == ERANGE) room.resize(2 * room.size());
  if (found != nullptr) take(entry);
}

Account ask_about(std::uint32_t uid) {
  Account account{login_of(uid), uid};
  look_up(getpwuid_r, uid, [&](const passwd& entry) {
    account.gid = entry.pw_gid;
    account.open = true;
  });
  if (!account.open) return account;
  for (const gid_t gid : groups_of(uid, account.gid)) {
    std::string& name = account.groups.emplace_back(std::to_string(gid));
    look_up(getgrgid_r, gid, [&](const group& entry) { name = entry.gr_name; });
  }
  if (geteuid() != 0) return account;
  look_up(getspnam_r, account.name.c_str(), [&](const spwd& entry) {
    const auto today = std::chrono::floor<std::chrono::days>(wall_clock().time_since_epoch());
    account.open = entry.sp_expire <= 0 || today.count() < entry.sp_expire;
  });
  return account;
}

}  // namespace

User Directory::user_of(std::uint32_t uid) {
  User user{.name = std::to_string(uid), .uid = uid, .gid = uid};
  look_up(getpwuid_r, uid, [&](const passwd& entry) {
    user.name = entry.pw_name;
    user.gid = entry.pw_gid;
  });
  return user;
}

const Account& Directory::account(std::uint32_t uid) {
  const auto now = std::chrono::steady_clock::now();
  Answer& answer = known_[uid];
  const auto take_within = [&](Duration patience) {
    if (answer.coming.valid() && answer.coming.wait_for(patience) == std::future_status::ready) {
      answer.account = answer.coming.get();
    }
  };
  take_within({});
  if (answer.account.name.empty()) {
    answer = {ask_about(uid), now};
  } else if (now - answer.time > kFresh && !answer.coming.valid()) {
    answer.time = now;
    answer.coming = std::async(std::launch::async, ask_about, uid);
    take_within(kPatience);
  }
  return answer.account;
}

std::optional<std::uint32_t> Directory::uid_of(const std::string& name) {
  std::optional<std::uint32_t> uid;
  if (name.find('\0') != std::string::npos) return uid;
  look_up(getpwnam_r, name.c_str(), [&](const passwd& entry) { uid = entry.pw_uid; });
  return uid;
}

}  // namespace sheaf::site
