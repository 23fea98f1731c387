// What passes between a liaison and an attempt that is still running: its usage, logs, results so
// far, checkpoints and calls.
#include "site/liaison.h"

namespace sheaf::site {

std::optional<Usage> Liaison::usage_of(AttemptId attempt) const {
  const auto found = entries_.find(attempt);
  if (found == entries_.end() || !found->second.state.has_started()) return std::nullopt;
  return found->second.state.report().usage;
}

void Liaison::ask_log(AttemptId attempt, const link::AskLog& ask,
                      std::function<void(link::LogPiece)> then) {
  const auto found = entries_.find(attempt);
  if (found == entries_.end()) return then({});
  const spool::Folder folder(folder_of(found->second));
  const files::LogQuestion question{folder.job_log(ask.error_stream), ask.offset, Instant{}};
  the_.deputies.run(
      found->second.accounts.runner, "logs",
      [question](Deputy& deputy) { return deputy.read_log(question); },
      [then = std::move(then)](const Result<LogSlice>& slice) {
        slice ? then({0, slice->bytes, slice->size_bytes}) : then({.error = slice.error()});
      });
}

void Liaison::ask_results(AttemptId attempt, std::function<void(link::ResultsSoFar)> then) {
  const auto found = entries_.find(attempt);
  if (found == entries_.end() || !found->second.state.report().began) return then({});
  Entry& entry = found->second;
  if (entry.peekers.empty()) entry.state.ask_for_snapshot();
  entry.peekers.push_back(std::move(then));
  advance(attempt);
}

void Liaison::collect_checkpoint(AttemptId id, Entry& entry) {
  const Digest& latest = entry.state.report().checkpoint;
  if (latest.empty() || std::exchange(entry.checkpoint, latest) == latest) return;
  collect(id, entry, latest, false, [](const Result<Digest>& /*the next may get through*/) {});
}

void Liaison::answer_peekers(AttemptId id, Entry& entry) {
  const spool::Report& report = entry.state.report();
  if (entry.peekers.empty() || report.snapshot != entry.state.steering().snapshot) return;
  const auto answer = [peekers = std::exchange(entry.peekers, {})](const Result<Digest>& results) {
    for (const auto& then : peekers) {
      results ? then({.results = *results}) : then({.error = results.error()});
    }
  };
  if (report.peek.reason) return answer(fail(ErrorCode::conflict, report.peek.message));
  collect(id, entry, report.peek.results, false, answer);
}

void Liaison::answer(AttemptId attempt, Frame frame) {
  const auto entry = entries_.find(attempt);
  if (entry == entries_.end() || !frame.is_call) return;
  entry->second.answers.push_back(std::move(frame));
  write_answers(attempt);
}

void Liaison::write_answers(AttemptId id) {
  Entry& entry = entries_.at(id);
  if (entry.answers.empty() || std::exchange(entry.is_answering, true)) return;
  run(entry.accounts.runner, "answers",
      engines::Answer{folder_of(entry), std::exchange(entry.answers, {})},
      [this, id](const Result<engines::Reply>& /*a frame that is lost ends its call*/) {
        if (!entries_.contains(id)) return;
        entries_.at(id).is_answering = false;
        write_answers(id);
      });
}

}  // namespace sheaf::site
