#include "site/harvest.h"

#include <algorithm>

#include "files/check.h"
#include "files/checkpoints.h"

namespace sheaf::site {
namespace {

constexpr std::int64_t kTasksPerRead = 64;

}  // namespace

Error as_collected(Error error) {
  if (error.code != ErrorCode::not_found) return error;
  return {ErrorCode::not_found, "the site no longer has the job's files",
          "`sheaf files` says how long it keeps them"};
}

// One task's trouble must not keep the user from the results of the others.
Result<std::optional<files::Parcel>> Harvest::next() {
  if (!archive_) return fail(archive_.error());
  while (!ready_.empty() || from_) {
    if (ready_.empty()) {
      SHEAF_TRY(archive_->read([this](store::Reader& reader) -> Result<void> {
        read_more(reader);
        return {};
      }));
      continue;
    }
    const Crop crop = std::move(ready_.front());
    ready_.pop_front();
    Result<Tree> tree = lease_.secure(crop.tree).map_error(as_collected);
    const Result<void> fit =
        tree.and_then(std::bind_front(files::check_results, std::cref(crop.invocation)));
    if (fit) return lease_.blobs().parcel(files::without_checkpoint(*std::move(tree)));
    if (!trouble_) trouble_ = located("job " + crop.invocation.label, fit.error());
  }
  if (trouble_) return fail(*trouble_);
  return std::nullopt;
}

void Harvest::read_more(store::Reader& reader) {
  const JobId job = subject_.briefing.job.record.id;
  const auto tasks =
      reader.started_tasks(job, from_.value_or(0), subject_.task ? 1 : kTasksPerRead);
  from_ = tasks.empty() || subject_.task ? std::nullopt : std::optional(tasks.back().index + 1);
  for (const TaskRecord& task : tasks) {
    if (subject_.task.value_or(task.index) != task.index) continue;
    const auto attempts = reader.attempts(job, task.index);
    const auto latest = std::find_if(attempts.rbegin(), attempts.rend(),
                                     [this](const auto& it) { return !tree_of(it).empty(); });
    if (latest == attempts.rend()) continue;
    ready_.push_back({tree_of(*latest),
                      assignment_of(reader, subject_.briefing, *latest, subject_.site).invocation});
  }
}

Digest Harvest::tree_of(const AttemptRecord& attempt) const {
  if (attempt.outcome) return attempt.outcome->results;
  const auto found = subject_.unfinished.find(attempt.id);
  return found == subject_.unfinished.end() ? Digest() : found->second;
}

}  // namespace sheaf::site
