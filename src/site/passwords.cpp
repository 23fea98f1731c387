#include "site/passwords.h"

#include <dlfcn.h>
#include <security/pam_appl.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "base/json.h"
#include "base/posix.h"
#include "base/process.h"
#include "base/text.h"

namespace sheaf::site {
namespace {

constexpr Seconds kPatience{20};

// PAM frees the answers.
int converse(int count, const pam_message** asked, pam_response** answers, void* password) {
  *answers = static_cast<pam_response*>(
      std::calloc(static_cast<std::size_t>(count), sizeof(pam_response)));
  if (*answers == nullptr) return PAM_BUF_ERR;
  for (int at = 0; at < count; ++at) {
    if (asked[at]->msg_style == PAM_PROMPT_ECHO_OFF)
      (*answers)[at].resp = strdup(static_cast<std::string*>(password)->c_str());
  }
  return PAM_SUCCESS;
}

}  // namespace

Result<std::string> check_password(const std::string& service, const std::string& user,
                                   const std::string& password) {
  const Finished end = SHEAF_TRY(run_to_end(
      {{"/proc/self/exe", "password"}}, to_json(std::vector{service, user, password}), kPatience));
  if (end.succeeded) return std::string(split(end.output, '\n').back());
  return fail(ErrorCode::forbidden, printable(trim(end.errors)));
}

Result<void> run_password_check() {
  auto words = SHEAF_TRY(
      read_all(STDIN_FILENO, "the question").and_then(from_json<std::vector<std::string>>));
  void* const library = dlopen("libpam.so.0", RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) return invalid(dlerror());
#define SHEAF_PAM(name) reinterpret_cast<decltype(&(name))>(dlsym(library, #name))
  const std::filesystem::path service = words.at(0);
  const std::string folder = service.parent_path();
  const pam_conv talk{converse, &words.at(2)};
  pam_handle_t* pam = nullptr;
  int status = SHEAF_PAM(pam_start_confdir)(service.filename().c_str(), words.at(1).c_str(), &talk,
                                            folder.empty() ? nullptr : folder.c_str(), &pam);
  if (status == PAM_SUCCESS)
    status = SHEAF_PAM(pam_authenticate)(pam, PAM_SILENT | PAM_DISALLOW_NULL_AUTHTOK);
  if (status == PAM_SUCCESS)
    status = SHEAF_PAM(pam_acct_mgmt)(pam, PAM_SILENT | PAM_DISALLOW_NULL_AUTHTOK);
  const void* name = nullptr;
  if (status == PAM_SUCCESS) status = SHEAF_PAM(pam_get_item)(pam, PAM_USER, &name);
  const Result<void> verdict =
      status == PAM_SUCCESS && name != nullptr
          ? write_all(STDOUT_FILENO, std::string("\n") + static_cast<const char*>(name),
                      "the answer")
          : invalid(SHEAF_PAM(pam_strerror)(pam, status));
  SHEAF_PAM(pam_end)(pam, status);
#undef SHEAF_PAM
  return verdict;
}

}  // namespace sheaf::site
