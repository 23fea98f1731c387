#include "formats/home.h"

#include <unistd.h>

#include "base/accounts.h"
#include "base/process.h"

namespace sheaf {
namespace {

constexpr const char* kSystemHome = "/var/lib/sheaf";

bool has_socket(const Home& home) { return access(home.socket().c_str(), F_OK) == 0; }

}  // namespace

Home Home::own() {
  if (const std::string chosen = environment_variable("SHEAF_HOME"); !chosen.empty()) {
    std::error_code ignored;
    return {std::filesystem::absolute(chosen, ignored)};
  }
  if (geteuid() == 0) return {kSystemHome};
  std::filesystem::path state = environment_variable("XDG_STATE_HOME");
  if (!state.is_absolute()) {
    const std::filesystem::path home = environment_variable("HOME");
    state = (home.is_absolute() ? home : std::filesystem::path(login_of(geteuid()).home)) /
            ".local/state";
  }
  return {state / "sheaf"};
}

Home Home::with_agent() {
  const auto has_agent = [](const Home& it) {
    return access(it.agent_socket().c_str(), F_OK) == 0;
  };
  const Home home = own();
  const bool chosen = !environment_variable("SHEAF_HOME").empty();
  return chosen || has_agent(home) || !has_agent({kSystemHome}) ? home : Home{kSystemHome};
}

Home Home::serving() {
  Home home = own();
  const bool chosen = !environment_variable("SHEAF_HOME").empty();
  if (chosen || has_socket(home) || access((home.login() + ".json").c_str(), F_OK) == 0)
    return home;
  return has_socket({kSystemHome}) ? Home{kSystemHome} : home;
}

}  // namespace sheaf
