#include "core/checkpoints.h"

#include "sched/pace.h"

namespace sheaf::core {
namespace {

bool adopt(Turn& turn, AttemptRecord& attempt, const Digest& inputs, Duration run_time) {
  Job* job = turn.state.find(attempt.job);
  if (job == nullptr || attempt.fate > Fate::missing || attempt.fate == Fate::abandoned ||
      job->is_visitor() || !attempt.request.checkpoint || run_time <= attempt.saved) {
    return false;
  }
  TaskRecord& task = job->task_records.at(attempt.task);
  attempt.saved = run_time;
  task.resumption = {
      inputs, attempt.resumption.spent + sched::scaled(run_time, 1 / attempt.request.pace())};
  turn.store(task);
  turn.log(job->ref(attempt.task), "checkpointed",
           "after running for " + in_words(std::chrono::floor<Seconds>(task.resumption.spent)));
  return true;
}

}  // namespace

void checkpoint_arrived(Turn& turn, const Checkpointed& input) {
  AttemptRecord* attempt = turn.state.find(input.attempt);
  if (attempt != nullptr && adopt(turn, *attempt, input.inputs, input.run_time))
    turn.store(*attempt);
}

void note_saved_in_place(Turn& turn, AttemptRecord& attempt, const Outcome& outcome) {
  if (!attempt.request.portable && outcome.saved) adopt(turn, attempt, {}, *outcome.saved);
}

}  // namespace sheaf::core
