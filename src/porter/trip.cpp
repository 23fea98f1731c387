#include "porter/trip.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/process.h"
#include "base/text.h"

namespace sheaf::porter {
namespace {

constexpr std::int64_t kLongestComplaint = 300;

Machine this_machine() {
  Machine machine{.shell = access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh"};
  for (const char* name : {"http_proxy", "https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY"}) {
    const std::string value = environment_variable(name);
    if (!value.empty()) machine.proxies.push_back(std::string(name).append("=").append(value));
  }
  return machine;
}

Posting with_cache(Posting posting, const keeper::Errand& errand) {
  if (posting.cache.empty()) posting.cache = errand.folder + "/cache";
  return posting;
}

// tar ends by saying only that something went wrong before.
std::string complaint_in(const std::string& log) {
  const Result<Fd> file = open_file(log, O_RDONLY);
  if (!file) return "";
  const off_t size = lseek(file->get(), 0, SEEK_END);
  lseek(file->get(), std::max<off_t>(size - kLongestComplaint, 0), SEEK_SET);
  const std::string tail = read_all(file->get(), log).value_or("");
  auto lines = split(trim(tail), '\n');
  const bool from_tar = lines.back().starts_with("tar: ");
  const std::size_t whole = size > kLongestComplaint && lines.size() > 1 ? 1 : 0;
  return printable(from_tar ? lines[whole] : lines.back());
}

}  // namespace

Trip::Trip(keeper::Errand given, Posting posted, RunStep runner)
    : errand(std::move(given)),
      posting(with_cache(std::move(posted), errand)),
      run(std::move(runner)),
      attempt(errand.start.tenancy.attempt),
      job(errand.start.invocation),
      luggage(job.luggage.value_or(Luggage{})),
      berth(errand.folder, attempt),
      cache(posting, berth),
      steps(errand, posting, this_machine()) {
  if (errand.account) owner = {errand.account->uid, errand.account->gid};
}

Result<void> Trip::run_helper(const keeper::Step& step, const std::string& doing) const {
  const Outcome outcome = run(step);
  if (!outcome.reason) return {};
  if (outcome.reason == Reason::node_fault) return fail(ErrorCode::system, outcome.message);
  const std::string said =
      outcome.reason == Reason::exit_code ? complaint_in(berth.step_log()) : "";
  return invalid(doing + ": " + (said.empty() ? outcome.message : said));
}

Result<Fd> Trip::open_directory() const {
  return open_file(berth.directory(), O_PATH | O_DIRECTORY | O_NOFOLLOW);
}

}  // namespace sheaf::porter
