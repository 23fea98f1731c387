// jobs.h: the jobs that have not ended. Those that only wait are kept folded (model/folding.h).
//
// Looking a job up opens it, even through a const reference, and it then stays where it is until
// fold_up(). So the rest of the core sees only whole jobs.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/job.h"

namespace sheaf::core {

class Jobs {
 public:
  using Open = std::map<JobId, Job>;

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] bool empty() const { return open_.empty() && folded_.empty(); }
  [[nodiscard]] bool contains(JobId id) const { return open_.contains(id) || folded_.contains(id); }

  [[nodiscard]] const Job* find(JobId id) const;
  [[nodiscard]] Job* find(JobId id) { return const_cast<Job*>(std::as_const(*this).find(id)); }
  [[nodiscard]] const Job& at(JobId id) const;
  [[nodiscard]] Job& at(JobId id) { return const_cast<Job&>(std::as_const(*this).at(id)); }

  [[nodiscard]] Job* next_after(JobId id);

  // Gives the one that it has, if it has the job.
  Job& add(const StoredJob& stored);
  void add(const FoldedJob& job);
  void erase(JobId id);

  // Among them is every job that can_fold() rules out.
  [[nodiscard]] Open& open() { return open_; }
  [[nodiscard]] const Open& open() const { return open_; }
  // At the full cost in memory.
  [[nodiscard]] const Open& open_all() const;

  // Visits them by id, and folds each again. An empty filter passes all; none may rely on
  // particulars.
  using Filter = std::function<bool(const JobRecord&, const Terms&)>;
  void for_each(const Filter& wanted, const std::function<void(Job&)>& visit);
  // Opens none, and so shows no particulars.
  void survey(const std::function<void(const JobRecord&, const Terms&)>& visit) const;

  // Of those that have been added or opened. References to them become invalid.
  void fold_up();

 private:
  struct Folded : FoldedJob {
    Job::Tally tally;
    std::optional<Instant> foretold;
  };

  void fold(JobId id);
  [[nodiscard]] std::shared_ptr<const Mould> mould_of(Job& blank);

  mutable Open open_;
  std::map<JobId, Folded> folded_;  // An entry is out of date while its job is open.
  mutable std::vector<JobId> opened_;
  std::unordered_map<std::string, std::weak_ptr<const Mould>> moulds_;  // By their JSON.
  std::size_t moulds_after_sweep_ = 0;
};

}  // namespace sheaf::core
