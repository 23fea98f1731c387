#include "porter/berth.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <tuple>

#include "base/json.h"
#include "exec/tree_walk.h"
#include "porter/disk.h"

namespace sheaf::porter {
namespace {

constexpr std::string_view kPrefix = "attempt-";
constexpr std::string_view kNowhere = "/dev/null";

}  // namespace

Berth::Berth(std::string keeper_folder, AttemptId attempt)
    : keeper_folder_(std::move(keeper_folder)),
      path_(fmt::format("{}/{}{}", keeper_folder_, kPrefix, raw(attempt))) {}

Result<void> Berth::make(const std::optional<keeper::Account>& account) const {
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(keeper_folder_, error)) {
    if (entry.path().filename().native().starts_with(kPrefix)) remove_tree(entry.path());
  }
  const mode_t mode = account ? 0711 : 0700;
  SHEAF_TRY(make_folder(keeper_folder_, mode));
  SHEAF_TRY(make_folder(path_, mode));
  return make_for(account, directory());
}

std::optional<Outcome> Berth::outcome() const {
  Result<Outcome> outcome = read_file(path_ + "/outcome").and_then(from_json<Outcome>);
  return outcome ? std::optional(*std::move(outcome)) : std::nullopt;
}

// On a disk too full for the outcome, the missing ticket makes a repeated errand fail.
void Berth::conclude(const Outcome& outcome) const {
  std::ignore = write_file(path_ + "/outcome", to_json(outcome));
  unlink((path_ + "/ticket").c_str());
}

void Berth::clear() const {
  remove_tree(directory());
  remove_tree(workshop());
}

std::string Berth::output_of(const Invocation& attempt) const {
  return attempt.output.empty() || attempt.output == kNowhere ? std::string(kNowhere) : log(false);
}

std::string Berth::errors_of(const Invocation& attempt) const {
  if (attempt.error.empty()) return output_of(attempt);
  return attempt.error == kNowhere ? attempt.error : log(true);
}

void Berth::remark(const keeper::Errand& errand, const std::string& words) const {
  const Invocation& attempt = errand.start.invocation;
  const std::string path = errors_of(attempt);
  const Result<Fd> file = open_file(path, O_WRONLY | O_CREAT | O_APPEND);
  if (!file || path == kNowhere) return;
  // Results are taken only from the job's own account.
  if (errand.account) std::ignore = fchown(file->get(), errand.account->uid, errand.account->gid);
  std::ignore =
      write_all(file->get(), fmt::format("sheaf: job {} {}\n", attempt.label, words), path);
}

Result<void> Berth::leave(const Ticket& ticket) const {
  return write_file(path_ + "/ticket", to_json(ticket));
}

Result<Ticket> Berth::ticket() const {
  return from_json<Ticket>(SHEAF_TRY(read_file(path_ + "/ticket")));
}

}  // namespace sheaf::porter
