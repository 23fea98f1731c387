#include "site/inheritance.h"

#include <algorithm>
#include <set>

#include "base/json.h"
#include "base/size.h"
#include "files/check.h"

namespace sheaf::site {
namespace {

constexpr std::string_view kOutput = "output/";

struct Bequest {
  Digest results;
  std::string folder;  // That gets their output/. Empty to take all of them as they are.
};

struct Estate {
  User heir;
  std::shared_ptr<Submission> submission;
  std::vector<Bequest> bequests;     // The latest job's first.
  std::vector<std::string> folders;  // Of steps. Whatever they hold already is replaced.
  std::shared_ptr<Depot::Lease> lease;
};

Estate estate_of(store::Reader& reader, JobId id) {
  const StoredJob job = reader.job(id);
  Payload payload = reader.payload(id);
  Estate estate{job.record.user, std::make_shared<Submission>()};
  *estate.submission = {.terms = job.terms,
                        .program = reader.program(id),
                        .script = std::move(payload.script),
                        .environment = std::move(payload.environment)};
  const auto take = [&](const TaskRef& earlier, const std::string& folder) {
    if (!reader.job(earlier.job).record.user.is(estate.heir)) return;
    for (const TaskRecord& task : reader.tasks(earlier.job, State::completed)) {
      if (earlier.task.value_or(task.index) != task.index) continue;
      for (const AttemptRecord& attempt : reader.attempts(earlier.job, task.index)) {
        if (attempt.id == task.latest && attempt.outcome && !attempt.outcome->results.empty())
          estate.bequests.push_back({attempt.outcome->results, folder});
      }
    }
  };
  for (const Forerunner& other : job.terms.step.value_or(Step{}).after) {
    if (other.gives_input) take({other.job}, estate.folders.emplace_back("input/" + other.name));
  }
  for (const auto& [kind, earlier] : job.terms.dependencies) {
    if (kind == DependencyKind::afterok && !job.terms.step) take(earlier, "");
  }
  std::ranges::reverse(estate.bequests);
  return estate;
}

// Gives false for what is no part of the step's output.
bool move_into(const std::string& folder, Entry& entry) {
  if (folder.empty()) return true;
  if (!entry.path.starts_with(kOutput)) return false;
  entry.path.replace(0, kOutput.size() - 1, folder);
  return true;
}

// A result takes the place of an input of the same name, as it would in one directory.
Result<Estate> merged(Depot& depot, Estate estate) {
  estate.lease = std::make_shared<Depot::Lease>(depot, estate.heir);
  std::optional<Luggage>& luggage = estate.submission->program.luggage;
  if (!luggage) return invalid("it carries no files");
  Tree tree;
  std::set<std::string> taken;
  const auto add = [&](Entry entry) {
    if (taken.insert(entry.path).second) tree.entries.push_back(std::move(entry));
  };
  // A step that wrote nothing still leaves its folder.
  for (const std::string& folder : estate.folders) add({.path = folder, .kind = EntryKind::folder});
  for (const auto& [results, folder] : estate.bequests) {
    for (Entry& entry : SHEAF_TRY(estate.lease->secure(results)).entries) {
      if (move_into(folder, entry)) add(std::move(entry));
    }
  }
  for (Entry& entry : SHEAF_TRY(estate.lease->secure(luggage->inputs)).entries) {
    const auto holds_it = [&](const std::string& folder) {
      return entry.path.starts_with(folder + "/");
    };
    if (!taken.contains(entry.path) && std::ranges::none_of(estate.folders, holds_it))
      tree.entries.push_back(std::move(entry));
  }
  std::ranges::stable_sort(tree.entries, {}, &Entry::path);
  SHEAF_TRY(files::check_tree(tree));
  const std::string manifest = to_json(tree);
  SHEAF_TRY(estate.lease->reserve(std::ssize(manifest)));
  luggage->inputs = SHEAF_TRY(estate.lease->blobs().put(manifest));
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
        if (done) {
          input.submission = done->submission;
        } else {
          input.submission = fail(done.error());
        }
        driver.apply(input);
        // Its lease keeps the new tree until the job refers to it.
        driver.keep_until_stored(done);
      });
}

}  // namespace sheaf::site
