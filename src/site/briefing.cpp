#include "site/briefing.h"

#include "formats/invocation.h"
#include "sched/pace.h"

namespace sheaf::site {

namespace {

// Fetches the inputs, runs nothing of the job's, and brings nothing back.
Invocation rehearsal_of(Invocation whole) {
  const Luggage luggage = whole.luggage.value_or(Luggage{});
  return {.label = std::move(whole.label),
          .arguments = {"/bin/true"},
          .output = "/dev/null",
          .luggage = Luggage{.inputs = luggage.inputs, .conda = luggage.conda},
          .task = whole.task};
}

}  // namespace

Briefing brief(store::Reader& reader, JobId job) { return {reader.job(job), reader.program(job)}; }

Origin origin_of(const std::string& site_id, const StoredJob& job, const AttemptRecord& attempt) {
  return {site_id,
          attempt.job,
          job.terms.array,
          attempt.task,
          attempt.task_number,
          attempt.number,
          job.record.user.name,
          attempt.resumption.spent};
}

Invocation invocation_of(const Briefing& briefing, const AttemptRecord& attempt, SweepRow row,
                         const std::string& site, bool node_has_gpus) {
  Terms terms = briefing.job.terms;
  terms.queue = attempt.queue;
  const Origin origin = briefing.program.origin.value_or(origin_of("", briefing.job, attempt));
  terms.array = origin.array;
  Invocation invocation = make_invocation(terms, briefing.program,
                                          {.job = origin.job,
                                           .task = origin.task,
                                           .task_number = origin.task_number,
                                           .attempt = origin.attempt,
                                           .user = origin.user,
                                           .site = site,
                                           .node = attempt.nodes.at(0),
                                           .nodes = attempt.nodes,
                                           .request = attempt.request,
                                           .granted = attempt.granted,
                                           .gpu_ids = attempt.gpu_ids,
                                           .gpu_permille = attempt.gpu_permille,
                                           .node_has_gpus = node_has_gpus,
                                           .row = std::move(row)});
  if (invocation.luggage && !attempt.resumption.inputs.empty())
    invocation.luggage->inputs = attempt.resumption.inputs;
  return invocation;
}

Assignment assignment_of(store::Reader& reader, const Briefing& briefing,
                         const AttemptRecord& attempt, const std::string& site) {
  const Program& program = briefing.program;
  SweepRow row = program.columns.empty() ? SweepRow() : reader.sweep_row(attempt.job, attempt.task);
  Assignment assignment{attempt.id,
                        briefing.job.record.user,
                        directory_of(program, attempt.job),
                        program.directory_inode,
                        invocation_of(briefing, attempt, std::move(row), site, false),
                        program.luggage.value_or(Luggage{}).inputs,
                        program.has_own_folder};
  // A peer gets a sealed job as it was sealed, although this site may have opened it.
  std::optional<Luggage>& luggage = assignment.invocation.luggage;
  if (attempt.passage && luggage && !program.envelope.empty()) luggage->inputs = program.envelope;
  return assignment;
}

link::Launch launch_of(const Briefing& briefing, const AttemptRecord& attempt,
                       Invocation invocation, const Policy& policy) {
  if (const Queue* queue = find_named(policy.queues, attempt.queue)) {
    invocation.prolog = queue->prolog;
    invocation.epilog = queue->epilog;
  }
  if (attempt.fate == Fate::rehearsal) invocation = rehearsal_of(std::move(invocation));
  Limits limits{.cpus = std::max(attempt.granted.cpus, 1),
                .tmp_mib = attempt.request.tmp_mib,
                .signal = briefing.program.signal};
  if (attempt.fate != Fate::rehearsal) limits.checkpoint = attempt.request.checkpoint;
  limits.spent =
      sched::scaled(attempt.resumption.spent + briefing.program.origin.value_or(Origin{}).spent,
                    attempt.request.pace());
  if (attempt.granted.memory_mib > 0) limits.memory_mib = attempt.granted.memory_mib;
  return {.attempt = attempt.id,
          .job = attempt.job,
          .user = briefing.job.record.user,
          .invocation = std::move(invocation),
          .limits = limits,
          .orders = attempt.orders,
          .gpu_ids = attempt.gpu_ids,
          .min_cpu_share = attempt.request.min_cpu_share};
}

}  // namespace sheaf::site
