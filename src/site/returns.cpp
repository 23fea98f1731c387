#include "site/returns.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/control.h"
#include "files/transfer.h"

namespace sheaf::site {
namespace {

// Answers the call when the last node has.
struct Snapshotting {
  Call call;
  SnapshotReceipt receipt;
  std::size_t awaited = 0;

  void hear(const TaskRef& task, const link::ResultsSoFar& answer) {
    if (answer.error) {
      receipt.notes.push_back(located("job " + task.text(), *answer.error).message);
    } else if (!answer.results.empty()) {
      ++receipt.tasks;
    }
    if (--awaited == 0) call.answer<SnapshotReceipt>(receipt);
  }
};

// A log is bytes, which must reach the client unchanged.
void answer_log(const Call& call, const Result<LogSlice>& slice) {
  call.answer_verbatim(slice.map(to_json<LogSlice>));
}

}  // namespace

std::vector<Route> Returns::routes() {
  return {
      {"POST", "/v1/jobs/{id}/snapshot", {Role::user}, std::bind_front(&Returns::snapshot, this)},
      {"GET", "/v1/jobs/{id}/results", {Role::user}, std::bind_front(&Returns::results, this)},
      {"GET", "/v1/jobs/{id}/log", {Role::user}, std::bind_front(&Returns::log, this)}};
}

Result<Briefing> Returns::briefing_for(const Call& call) {
  return the_.archive.read([&](store::Reader& reader) -> Result<Briefing> {
    if (!reader.resolve(call.ref)) return core::no_such_job(call.ref);
    const StoredJob job = reader.job(call.ref.job);
    if (call.ref.task && !(job.terms.array && job.terms.array->contains(*call.ref.task))) {
      return core::no_such_job(call.ref);
    }
    if (!call.actor.may_touch(job.record.user)) return core::not_yours(call.ref, job.record.user);
    return Briefing{job, reader.program(call.ref.job)};
  });
}

Result<Briefing> Returns::portable_job(const Call& call) {
  Briefing briefing = SHEAF_TRY(briefing_for(call));
  if (briefing.program.luggage) return briefing;
  return fail(ErrorCode::conflict,
              fmt::format("job {} is not portable, so it writes its files in {}", call.ref.text(),
                          briefing.program.directory));
}

std::vector<const AttemptRecord*> Returns::running(const TaskRef& ref) const {
  std::vector<const AttemptRecord*> found;
  for (const auto& [id, attempt] : the_.driver.state().attempts) {
    const bool is_meant = attempt.job == ref.job && ref.task.value_or(attempt.task) == attempt.task;
    if (is_meant && attempt.is_current() && !attempt.is_queued()) found.push_back(&attempt);
  }
  return found;
}

Result<void> Returns::snapshot(const Call& call) {
  const bool is_array = SHEAF_TRY(portable_job(call)).job.terms.array.has_value();
  const auto attempts = running(call.ref);
  const auto all =
      std::make_shared<Snapshotting>(Snapshotting{.call = call, .awaited = attempts.size()});
  if (attempts.empty()) call.answer<SnapshotReceipt>(all->receipt);
  for (const AttemptRecord* attempt : attempts) {
    const TaskRef task{attempt->job, is_array ? std::optional(attempt->task) : std::nullopt};
    the_.agents.ask_results(*attempt, [all, task](const auto& answer) { all->hear(task, answer); });
  }
  return {};
}

Result<Harvest::Subject> Returns::harvest_for(const Call& call) {
  Harvest::Subject subject{
      .briefing = SHEAF_TRY(portable_job(call)), .task = call.ref.task, .site = site_};
  for (const AttemptRecord* attempt : running(call.ref)) {
    if (const auto arrival = the_.staging.arrival_of(attempt->id))
      subject.unfinished[attempt->id] = arrival->tree;
  }
  return subject;
}

Result<void> Returns::results(const Call& call) {
  const Harvest::Subject subject = SHEAF_TRY(harvest_for(call));
  const auto send = [subject, database = database_](net::Channel& channel, Depot::Lease& lease) {
    Harvest harvest(subject, database, lease);
    return files::serve(channel, std::bind_front(&Harvest::next, &harvest));
  };
  return the_.storage.converse(call, subject.briefing.job.record.user, send);
}

Result<void> Returns::log(const Call& call) {
  const std::int64_t offset = SHEAF_TRY(call.number("offset")).value_or(0);
  const std::string stream = call.parameter("stream").value_or("output");
  if (stream != "output" && stream != "error") return invalid("stream must be output or error");
  const Briefing briefing = SHEAF_TRY(briefing_for(call));
  if (briefing.job.terms.array && !call.ref.task) return invalid("name one task of the array");
  return read_log(call.actor.user, briefing, call.ref.task.value_or(0),
                  {.error_stream = stream == "error", .offset = offset},
                  std::bind_front(answer_log, call));
}

Result<void> Returns::read_visitors_log(JobId job, const link::AskLog& ask, const TakeSlice& then) {
  const Briefing briefing = SHEAF_TRY(the_.archive.read(
      [&](store::Reader& reader) -> Result<Briefing> { return brief(reader, job); }));
  return read_log(briefing.job.record.user, briefing, 0, ask, then);
}

Result<void> Returns::read_log(const User& reader, const Briefing& briefing, TaskIndex task,
                               const link::AskLog& ask, const TakeSlice& then) {
  std::vector<AttemptRecord> attempts;
  Invocation run;
  SHEAF_TRY(the_.archive.read([&](store::Reader& store) -> Result<void> {
    attempts = store.attempts(briefing.job.record.id, task);
    if (!attempts.empty()) run = assignment_of(store, briefing, attempts.back(), site_).invocation;
    return {};
  }));
  const std::string& path = ask.error_stream ? run.error : run.output;
  if (path.empty()) {
    then(LogSlice{});
    return {};
  }
  const AttemptRecord& attempt = attempts.back();
  if (!run.luggage) {
    const auto since = attempt.outcome ? std::nullopt : std::optional(attempts.front().start_time);
    return read_in_place(reader, {path, ask.offset, since}, then);
  }
  const User& owner = briefing.job.record.user;
  const auto arrival = the_.staging.arrival_of(attempt.id);
  if (attempt.outcome || !attempt.is_current()) {
    read_stored(owner, attempt.outcome.value_or(Outcome{}).results, path, ask.offset, then);
  } else if (arrival && arrival->final) {
    read_stored(owner, arrival->tree, path, ask.offset, then);
  } else {
    the_.agents.ask_log(attempt, ask, [then](link::LogPiece piece) {
      piece.error ? then(fail(*piece.error))
                  : then(LogSlice{std::move(piece.bytes), piece.size_bytes});
    });
  }
  return {};
}

void Returns::read_stored(const User& owner, const Digest& tree, const std::string& path,
                          std::int64_t offset, const TakeSlice& then) {
  const auto read = [&depot = the_.storage.depot(), owner, tree, path,
                     offset]() -> Result<LogSlice> {
    if (tree.empty()) return LogSlice{};
    const Depot::Lease lease(depot, owner);
    const Tree results = SHEAF_TRY(lease.blobs().tree(tree).map_error(as_collected));
    const auto entry = std::ranges::find(results.entries, path, &Entry::path);
    if (entry == results.entries.end() || entry->kind != EntryKind::file) return LogSlice{};
    const Fd file = SHEAF_TRY(lease.blobs().open(entry->sha256).map_error(as_collected));
    return files::slice_of(file.get(), path, offset);
  };
  the_.storage.crew().run("logs " + key_of(owner), read, then);
}

// With the caller's rights, as it would be on the site's own machine.
Result<void> Returns::read_in_place(const User& reader, const files::LogQuestion& question,
                                    const TakeSlice& then) {
  if (reader.is_guest()) {
    return fail(ErrorCode::forbidden, "a guest cannot read files in the site's directories");
  }
  the_.deputies.run(
      reader, "logs", [question](Deputy& deputy) { return deputy.read_log(question); }, then);
  return {};
}

}  // namespace sheaf::site
