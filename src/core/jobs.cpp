#include "core/jobs.h"

#include <algorithm>
#include <utility>

#include "base/json.h"
#include "model/folding.h"

namespace sheaf::core {
namespace {

// The record lags behind the tasks until a turn has settled.
bool is_foldable(const Job& job) {
  return can_fold(job.record, job.terms) && job.task_records.empty() && job.failed_on.empty() &&
         !job.is_inheriting &&
         job.tasks(job.record.standing.state).size() == job.record.tasks.total;
}

}  // namespace

std::size_t Jobs::size() const {
  const auto is_only_open = [this](const auto& entry) { return !folded_.contains(entry.first); };
  return folded_.size() + static_cast<std::size_t>(std::ranges::count_if(open_, is_only_open));
}

const Job* Jobs::find(JobId id) const {
  if (const auto found = open_.find(id); found != open_.end()) return &found->second;
  const auto found = folded_.find(id);
  if (found == folded_.end()) return nullptr;
  Job& job = open_.try_emplace(id, unfolded(found->second)).first->second;
  job.tally = found->second.tally;
  job.foretold = found->second.foretold;
  opened_.push_back(id);
  return &job;
}

const Job& Jobs::at(JobId id) const {
  const Job* job = find(id);
  return job != nullptr ? *job : open_.at(id);
}

Job* Jobs::next_after(JobId id) {
  const auto open = open_.upper_bound(id);
  const auto folded = folded_.upper_bound(id);
  if (folded != folded_.end() && (open == open_.end() || folded->first < open->first))
    return find(folded->first);
  return open == open_.end() ? nullptr : &open->second;
}

Job& Jobs::add(const StoredJob& stored) {
  const JobId id = stored.record.id;
  if (Job* known = find(id)) return *known;
  opened_.push_back(id);
  return open_.try_emplace(id, stored).first->second;
}

void Jobs::add(const FoldedJob& job) {
  folded_.emplace_hint(folded_.end(), job.own.id, Folded{job});
}

void Jobs::erase(JobId id) {
  open_.erase(id);
  folded_.erase(id);
}

const Jobs::Open& Jobs::open_all() const {
  for (const auto& [id, job] : folded_) std::ignore = find(id);
  return open_;
}

void Jobs::for_each(const Filter& wanted, const std::function<void(Job&)>& visit) {
  std::vector<std::pair<JobId, bool>> all;  // With whether each is folded.
  for (const auto& [id, job] : folded_) {
    if ((!wanted || wanted(job.mould->record, job.mould->terms)) && !open_.contains(id))
      all.emplace_back(id, true);
  }
  const auto folded = std::ssize(all);
  for (const auto& [id, job] : open_) {
    if (!wanted || wanted(job.record, job.terms)) all.emplace_back(id, false);
  }
  std::ranges::inplace_merge(all, all.begin() + folded);
  for (const auto& [id, was_folded] : all) {
    visit(at(id));
    if (!was_folded) continue;
    fold(id);
    if (!opened_.empty() && opened_.back() == id) opened_.pop_back();
  }
}

void Jobs::survey(const std::function<void(const JobRecord&, const Terms&)>& visit) const {
  for (const auto& [id, job] : open_) visit(job.record, job.terms);
  for (const auto& [id, job] : folded_) {
    if (!open_.contains(id)) visit(job.mould->record, job.mould->terms);
  }
}

void Jobs::fold_up() {
  for (const JobId id : std::exchange(opened_, {})) fold(id);
}

void Jobs::fold(JobId id) {
  const auto found = open_.find(id);
  if (found == open_.end()) return;
  Job& job = found->second;
  if (!is_foldable(job)) {
    folded_.erase(id);
    return;
  }
  const auto entry = folded_.try_emplace(folded_.end(), id);
  Folded& folded = entry->second;
  // Most often it is like the one before.
  if (!folded.mould && entry != folded_.begin()) folded.mould = std::prev(entry)->second.mould;
  folded.own = take_particulars(job.record, job.terms);
  folded.tally = job.tally;
  folded.foretold = job.foretold;
  if (!folded.mould || folded.mould->record != job.record || folded.mould->terms != job.terms)
    folded.mould = mould_of(job);
  open_.erase(found);
}

std::shared_ptr<const Mould> Jobs::mould_of(Job& blank) {
  if (moulds_.size() > 2 * moulds_after_sweep_) {
    std::erase_if(moulds_, [](const auto& entry) { return entry.second.expired(); });
    moulds_after_sweep_ = moulds_.size();
  }
  std::weak_ptr<const Mould>& known =
      moulds_[to_sparse_json(blank.record) + to_sparse_json(blank.terms)];
  std::shared_ptr<const Mould> mould = known.lock();
  if (!mould)
    known = mould = std::make_shared<Mould>(Mould{std::move(blank.record), std::move(blank.terms)});
  return mould;
}

}  // namespace sheaf::core
