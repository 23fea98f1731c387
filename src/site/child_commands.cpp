// child_commands.cpp: the part of Commands that concerns the jobs that jobs submit.
#include <fmt/core.h>

#include "site/commands.h"
#include "site/job_rights.h"
#include "site/stories.h"

namespace sheaf::site {
namespace {

bool is_unfinished(const StoredJob& job) {
  const State state = job.record.standing.state;
  return state == State::failed || state == State::cancelled;
}

}  // namespace

Result<void> Commands::bind_to_parent(const Call& call, Submission& job) {
  job.terms.parent = call.job;
  job.program.has_own_folder = false;
  if (!call.job) return {};
  for (const Dependency& dependency : job.terms.dependencies) {
    if (dependency.kind == DependencyKind::singleton) continue;
    SHEAF_TRY(
        check_family(call, dependency.on, driver_.state(), archive_).map_error([](Error error) {
          error.hint =
              "a child can wait only for those; in place, --detach submits a job of its own";
          return error;
        }));
  }
  const Program parent = SHEAF_TRY(archive_.read(
      [&](store::Reader& reader) -> Result<Program> { return reader.program(call.job->job); }));
  if (!parent.luggage) return {};
  // A portable job's paths are its node's, and it may replace none of its user's files.
  job.program.directory = parent.directory;
  job.program.directory_inode = parent.directory_inode;
  job.program.has_own_folder = true;
  job.program.submit_directory = parent.submit_directory;
  job.program.submit_host = parent.submit_host;
  return {};
}

// Each task has keys of its own, so it can learn of no other job by guessing one.
std::string Commands::key_for(const Call& call, const std::string& key) {
  if (!call.job || key.empty()) return key;
  return fmt::format("child of {}_{}: {}", raw(call.job->job), call.job->task, key);
}

Result<void> Commands::claim_child(const Call& call, JobId child) {
  if (!call.job) return {};
  const StoredJob job = SHEAF_TRY(
      archive_.read([&](store::Reader& reader) -> Result<StoredJob> { return reader.job(child); }));
  if (job.terms.parent.value_or(*call.job).attempt == call.job->attempt) return {};
  SHEAF_TRY(apply(
      call,
      {.actor = call.actor, .action = Action::requeue, .target = {child}, .claimant = call.job}));
  return {};
}

Result<std::vector<StoredJob>> Commands::descendants_of(const TaskRef& ref) {
  return archive_.read([&](store::Reader& reader) -> Result<std::vector<StoredJob>> {
    std::vector<StoredJob> found;
    for (std::set<JobId> next{ref.job}; !next.empty();) {
      const JobId id = next.extract(next.begin()).value();
      if (id != ref.job) {
        const core::Job* live = driver_.state().find(id);
        StoredJob job = live != nullptr ? StoredJob{live->record, live->terms} : reader.job(id);
        const Parentage parent = job.terms.parent.value_or(Parentage{});
        if (parent.job == ref.job && parent.task != ref.task.value_or(parent.task)) continue;
        if (is_left_behind(reader, job)) continue;
        found.push_back(std::move(job));
      }
      for (const JobId child : reader.children(id)) next.insert(child);
      for (auto at = unstored_children_.lower_bound({id, {}});
           at != unstored_children_.end() && at->first == id; ++at)
        next.insert(at->second);
    }
    return found;
  });
}

Result<core::Reply> Commands::apply_to_family(const Call& call, const core::Control& order) {
  const Action action = order.action;
  if (action == Action::update || action == Action::signal) return apply(call, order);
  std::vector<StoredJob> others = SHEAF_TRY(descendants_of(order.target));
  if (others.empty()) return apply(call, order);
  const JobView own = SHEAF_TRY(archive_.read([&](store::Reader& reader) {
    return Storyteller(reader, call.actor, site_).view(order.target);
  }));

  core::Control for_others = order;
  if (action == Action::requeue) {
    // A parent that runs again sees to its children itself.
    std::erase_if(others, std::not_fn(is_unfinished));
    if (others.empty() || own.state != State::completed || order.options.rerun == Rerun::all)
      return apply(call, order);
    for_others.options.states = {State::failed, State::cancelled};
  } else {
    std::erase_if(others, [](const StoredJob& it) { return has_ended(it.record.standing.state); });
  }
  // Or the later ones would be cancelled for their dependencies, and not by the user.
  if (action == Action::cancel) std::ranges::reverse(others);

  Result<core::Reply> whole =
      action == Action::requeue ? fail(ErrorCode::conflict, "") : apply(call, order);
  if (!whole && whole.error().code != ErrorCode::conflict) return whole;
  for (const StoredJob& job : others) {
    for_others.target = {job.record.id};
    const Result<core::Reply> done = apply(call, for_others);
    if (!done && !whole && action == Action::requeue) whole = done;
    if (!done) continue;
    if (!whole) whole = core::Reply{.job = own.id.job, .state = done->state};
    whole->tasks += done->tasks;
  }
  return whole;
}

}  // namespace sheaf::site
