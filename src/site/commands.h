// commands.h: the routes that change jobs. Each answers only after its changes are on disk.
#pragma once

#include <set>
#include <string>

#include "model/workflow.h"
#include "site/driver.h"
#include "site/seals.h"
#include "site/storage.h"
#include "store/reader.h"

namespace sheaf::site {

class Commands {
 public:
  Commands(net::Loop& loop, Driver& driver, store::Archive& archive, Storage& storage, Seals& seals,
           const SiteSettings& settings)
      : loop_(loop),
        driver_(driver),
        archive_(archive),
        storage_(storage),
        seals_(seals),
        site_(settings.name),
        notify_(settings.notify),
        keep_jobs_(settings.keep_jobs) {}

  [[nodiscard]] std::vector<Route> routes();

  // For the TES routes too.
  [[nodiscard]] Result<void> submit_job(const Call& call, Submission job);
  [[nodiscard]] Result<void> control(const Call& call, Action action);

  // Turns a task's own number into "12_3". Leaves an unknown id as it is.
  [[nodiscard]] Result<TaskRef> resolve(const TaskRef& ref);

 private:
  // In commands.cpp.
  [[nodiscard]] Result<void> submit(const Call& call);
  // Sets what only the site may say, and checks the rest.
  [[nodiscard]] Result<void> vet(const Call& call, Submission& submission);
  // Runs `change` once the inputs are known to be here, and keeps them until it is stored.
  void with_inputs(const Call& call, const User& owner, const Digest& inputs, std::string hint,
                   std::function<Result<void>(const Storage::Secured&)> change);
  void open_and_enqueue(const Call& call, const Submission& outside,
                        const Storage::Secured& envelope);
  [[nodiscard]] Result<void> enqueue(const Call& call,
                                     const std::shared_ptr<Submission>& submission);
  // Gives true if the key has been seen, in which case the call is dealt with.
  [[nodiscard]] Result<bool> answer_repeat(const Call& call, const std::string& key,
                                           Result<void> (Commands::*again)(const Call&));
  // Answers once the job is stored, and lets a repeat of its key wait for that.
  void acknowledge(const Call& call, const std::string& key, Receipt receipt);
  // The stored jobs that the core needs to admit it.
  [[nodiscard]] Result<core::History> history_for(const Actor& actor, Terms& terms);
  [[nodiscard]] Result<void> recall(JobId job, core::History& history);
  [[nodiscard]] Result<void> recall_dependencies(const Terms& terms, core::History& history);
  // The same for a new job, which may name a task by its own number.
  [[nodiscard]] Result<void> resolve_dependencies(Terms& terms, core::History& history);

  // In batch_commands.cpp.
  struct Intake;
  [[nodiscard]] Result<void> submit_batch(const Call& call);
  [[nodiscard]] Result<void> begin_batch(const std::shared_ptr<Intake>& intake);
  void take_slice(const std::shared_ptr<Intake>& intake);
  [[nodiscard]] Result<JobId> take_job(Intake& intake, std::size_t place, core::Submit& input);

  // In workflow_commands.cpp.
  [[nodiscard]] Result<void> submit_workflow(const Call& call);
  // Goes on from the step at this place. `kept` are the inputs of those before it.
  void secure_steps(const Call& call, const std::shared_ptr<Workflow>& workflow, std::size_t at,
                    std::vector<Storage::Secured> kept);
  [[nodiscard]] Result<void> enqueue_workflow(const Call& call, Workflow& workflow);
  // All that a requeue of this job may touch or ask about, if it is a workflow or a step.
  [[nodiscard]] Result<void> recall_workflow(const StoredJob& job, core::History& history);

  // In child_commands.cpp.
  // Sets what only the site may say of a job's parent.
  [[nodiscard]] Result<void> bind_to_parent(const Call& call, Submission& job);
  [[nodiscard]] static std::string key_for(const Call& call, const std::string& key);
  // A parent that runs again submits the same child again, which then runs only if it must.
  [[nodiscard]] Result<void> claim_child(const Call& call, JobId child);
  // Its children, theirs and so on, the oldest first.
  [[nodiscard]] Result<std::vector<StoredJob>> descendants_of(const TaskRef& ref);
  [[nodiscard]] Result<core::Reply> apply_to_family(const Call& call, const core::Control& order);

  // In control_commands.cpp.
  [[nodiscard]] Result<void> carry_out(const Call& call, Action action);
  [[nodiscard]] Result<core::Reply> apply(const Call& call, core::Control input);
  // Answers with the jobs that are being stopped.
  [[nodiscard]] Result<void> wind_down(const Call& call);

  net::Loop& loop_;
  Driver& driver_;
  store::Archive& archive_;
  Storage& storage_;
  Seals& seals_;
  std::string site_;
  const NotifySettings& notify_;
  Seconds keep_jobs_;
  std::set<std::string> unstored_keys_;
  std::set<std::string> open_batches_;
  std::set<std::pair<JobId, JobId>> unstored_children_;  // Each after its parent.
};

}  // namespace sheaf::site
