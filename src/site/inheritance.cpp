#include "site/inheritance.h"

#include <algorithm>
#include <set>

#include "base/json.h"
#include "base/size.h"
#include "files/check.h"

namespace sheaf::site {
namespace {

struct Estate {
  User heir;
  std::shared_ptr<Submission> submission;
  std::vector<Digest> results;  // The latest job's first.
  std::shared_ptr<Depot::Visit> visit;
};

Estate estate_of(store::Reader& reader, JobId id) {
  const StoredJob job = reader.job(id);
  Payload payload = reader.payload(id);
  Estate estate{job.record.user, std::make_shared<Submission>()};
  *estate.submission = {.terms = job.terms,
                        .program = reader.program(id),
                        .script = std::move(payload.script),
                        .environment = std::move(payload.environment)};
  for (const auto& [kind, parent] : job.terms.dependencies) {
    if (kind != DependencyKind::afterok || !reader.job(parent.job).record.user.is(estate.heir))
      continue;
    for (const TaskRecord& task : reader.tasks(parent.job, State::completed)) {
      if (parent.task.value_or(task.index) != task.index) continue;
      for (const AttemptRecord& attempt : reader.attempts(parent.job, task.index)) {
        if (attempt.id == task.latest && attempt.outcome && !attempt.outcome->results.empty())
          estate.results.push_back(attempt.outcome->results);
      }
    }
  }
  std::ranges::reverse(estate.results);
  return estate;
}

// A result takes the place of an input of the same name, as it would in one directory.
Result<Estate> merged(Depot& depot, Estate estate) {
  estate.visit = std::make_shared<Depot::Visit>(depot, estate.heir);
  std::optional<Luggage>& luggage = estate.submission->program.luggage;
  if (!luggage) return invalid("it carries no files");
  Tree tree;
  std::set<std::string> taken;
  for (const Digest& results : estate.results) {
    for (Entry& entry : SHEAF_TRY(estate.visit->secure(results)).entries) {
      if (taken.insert(entry.path).second) tree.entries.push_back(std::move(entry));
    }
  }
  for (Entry& entry : SHEAF_TRY(estate.visit->secure(luggage->inputs)).entries) {
    if (!taken.contains(entry.path)) tree.entries.push_back(std::move(entry));
  }
  std::ranges::stable_sort(tree.entries, {}, &Entry::path);
  SHEAF_TRY(files::check_tree(tree));
  const std::string manifest = to_json(tree);
  SHEAF_TRY(estate.visit->reserve(std::ssize(manifest)));
  luggage->inputs = SHEAF_TRY(estate.visit->blobs().put(manifest));
  estate.submission->terms.request.inputs_mib =
      to_mib(files::Catalogue({}, {}, std::move(tree)).largest_part_bytes());
  return estate;
}

}  // namespace

void inherit(Driver& driver, store::Archive& archive, Storage& storage, JobId job) {
  const auto estate =
      archive.read([&](store::Reader& reader) -> Result<Estate> { return estate_of(reader, job); });
  storage.crew().run(
      "inheritance",
      [&depot = storage.depot(), estate]() -> Result<Estate> {
        return merged(depot, SHEAF_TRY(estate));
      },
      [&driver, job](const Result<Estate>& done) {
        core::Inherited input{job};
        done ? void(input.submission = done->submission)
             : void(input.submission = fail(done.error()));
        driver.apply(input);
        // Its visit keeps the new tree until the job refers to it.
        driver.when_stored([done](const Result<void>& /*stored*/) {});
      });
}

}  // namespace sheaf::site
