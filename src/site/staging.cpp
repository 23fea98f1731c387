#include "site/staging.h"

#include "base/json.h"
#include "base/text.h"
#include "files/check.h"
#include "files/checkpoints.h"
#include "files/transfer.h"

namespace sheaf::site {

namespace {

// Writes the inputs that resume the task, if these results have a checkpoint.
Result<std::optional<core::Checkpointed>> checkpoint_in(const Digest& results,
                                                        const Assignment& assignment,
                                                        Depot::Lease& lease,
                                                        files::Catalogues& known) {
  const Tree tree = SHEAF_TRY(lease.blobs().tree(results));
  const std::optional<Duration> run_time = files::checkpoint_time(tree, lease.blobs());
  if (!run_time) return std::nullopt;
  const auto own = SHEAF_TRY(known.read(lease.blobs(), assignment.own_inputs));
  const std::string manifest =
      to_json(SHEAF_TRY(files::with_checkpoint(own->part_for(assignment.invocation.task), tree)));
  SHEAF_TRY(lease.reserve(std::ssize(manifest)));
  return core::Checkpointed{assignment.attempt, SHEAF_TRY(lease.blobs().put(manifest)), *run_time};
}

}  // namespace

std::vector<Route> Staging::routes() {
  return {{"GET",
           "/v1/attempts/{name}/inputs",
           {Role::node},
           std::bind_front(&Staging::give_inputs, this)},
          {"POST",
           "/v1/attempts/{name}/results",
           {Role::node},
           std::bind_front(&Staging::take_results, this)}};
}

std::optional<Staging::Arrival> Staging::arrival_of(AttemptId attempt) const {
  const auto found = arrivals_.find(attempt);
  return found == arrivals_.end() ? std::nullopt : std::optional(found->second);
}

Result<Assignment> Staging::assignment_for(const Call& call) {
  return assignment_for(call.node.value_or(NodeId{}),
                        AttemptId{parse_integer<std::uint64_t>(call.word).value_or(0)});
}

Result<Assignment> Staging::assignment_for(NodeId node, AttemptId id) {
  const core::SiteState& state = driver_.state();
  if (!state.accepts_result(node, id) || !state.attempts.at(id).request.portable) {
    return fail(ErrorCode::conflict, "the site does not expect this attempt of this node");
  }
  return archive_.read([&](store::Reader& reader) -> Result<Assignment> {
    const AttemptRecord& attempt = state.attempts.at(id);
    return assignment_of(reader, brief(reader, attempt.job), attempt, site_);
  });
}

Result<void> Staging::give_inputs(const Call& call) {
  const Assignment assignment = SHEAF_TRY(assignment_for(call));
  return storage_.converse(call, assignment.user, giving(assignment));
}

Result<void> Staging::take_results(const Call& call) {
  const Assignment assignment = SHEAF_TRY(assignment_for(call));
  return storage_.converse(
      call, assignment.user,
      taking(assignment, !call.parameter("snapshot"), std::make_shared<Digest>()));
}

Result<Staging::Transfer> Staging::giver(NodeId holder, AttemptId attempt) {
  const Assignment assignment = SHEAF_TRY(assignment_for(holder, attempt));
  return under_lease(assignment.user, giving(assignment));
}

Result<Staging::Transfer> Staging::taker(NodeId holder, AttemptId attempt, bool final,
                                         std::shared_ptr<Digest> taken) {
  const Assignment assignment = SHEAF_TRY(assignment_for(holder, attempt));
  return under_lease(assignment.user, taking(assignment, final, std::move(taken)));
}

Staging::Transfer Staging::under_lease(const User& user, Storage::Work work) {
  return [&depot = storage_.depot(), user, work = std::move(work)](net::Channel& channel) {
    Depot::Lease lease(depot, user);
    return work(channel, lease);
  };
}

Storage::Work Staging::giving(const Assignment& assignment) {
  return [inputs = assignment.invocation.luggage.value_or(Luggage{}).inputs,
          &known = storage_.catalogues()](net::Channel& channel, Depot::Lease& lease) {
    return files::serve(channel, lease.blobs(), inputs, known);
  };
}

Storage::Work Staging::taking(const Assignment& assignment, bool final,
                              std::shared_ptr<Digest> taken) {
  return [this, &loop = loop_, &known = storage_.catalogues(), assignment, final,
          taken = std::move(taken)](net::Channel& channel, Depot::Lease& lease) -> Result<void> {
    std::int64_t size = 0;
    // Keeps a checkpoint's files until its task's record names them.
    const auto keeping = assignment.invocation.luggage.value_or(Luggage{}).checkpoints
                             ? std::make_shared<Depot::Lease>(storage_.depot(), assignment.user)
                             : nullptr;
    const auto admit = [&](const Tree& tree, std::int64_t bytes) {
      for (const Entry& entry : tree.entries)
        size += checkpoint::holds(entry) ? 0 : entry.size_bytes;
      return files::check_results(assignment.invocation, tree).and_then([&] {
        return lease.reserve(bytes);
      });
    };
    // Before the node hears that all is stored, and so before anything that it says next.
    const auto record = [&](const Digest& tree) -> Result<void> {
      if (final) SHEAF_TRY(lease.pin(assignment.attempt, tree));
      if (const auto saved =
              keeping ? SHEAF_TRY(checkpoint_in(tree, assignment, lease, known)) : std::nullopt) {
        loop.post([this, saved = *saved, tree, final, keeping] {
          note_checkpoint(saved, tree, final, keeping);
        });
        if (!final) return {};
      }
      loop.post(
          [this, id = assignment.attempt, tree, final, size] { note(id, {tree, final, size}); });
      return {};
    };
    *taken = SHEAF_TRY(files::receive(channel, lease.blobs(), {.admit = admit, .record = record}));
    return {};
  };
}

void Staging::note_checkpoint(const core::Checkpointed& saved, const Digest& results, bool final,
                              const std::shared_ptr<Depot::Lease>& lease) {
  const core::SiteState& state = driver_.state();
  const auto attempt = state.attempts.find(saved.attempt);
  if (attempt == state.attempts.end()) return;
  const JobId job = attempt->second.job;
  // The last one goes home with the results.
  if (state.grid.visit(job) != nullptr) return final ? void() : send_home(job, results, [lease] {});
  driver_.apply(saved);
  driver_.keep_until_stored(lease);
}

void Staging::note(AttemptId attempt, const Arrival& arrival) {
  const auto& open = driver_.state().attempts;
  if (arrivals_.size() > 2 * open.size()) {
    std::erase_if(arrivals_, [&](const auto& entry) { return !open.contains(entry.first); });
  }
  Arrival& known = arrivals_[attempt];
  if (arrival.final || !known.final) known = arrival;
}

}  // namespace sheaf::site
