#include "reports/reckoner.h"

#include <algorithm>
#include <set>

#include "model/hours.h"
#include "model/policy.h"

namespace sheaf::reports {
namespace {

constexpr std::size_t kTopUsers = 10;

using Key = std::vector<std::string>;

template <class Key, class Row>
std::vector<Row> most_first(std::map<Key, Row> rows) {
  std::vector<Row> all;
  all.reserve(rows.size());
  for (auto& [key, row] : rows) all.push_back(std::move(row));
  std::ranges::stable_sort(all, std::greater{}, &Row::cpu_hours);
  return all;
}

// Nodes have no user, project or queue, so a selection or a grouping by those leaves them all.
bool concerns_nodes(std::string_view word) {
  return label_called(word) == nullptr || word == "pool" || word == "owner" || word == "site";
}

}  // namespace

void Sums::add(const Sums& other) {
  for (const auto part : {&Totals::jobs, &Totals::failed, &Totals::attempts})
    this->*part += other.*part;
  for (const auto part : {&Totals::cpu_hours, &Totals::used_cpu_hours, &Totals::lost_cpu_hours,
                          &Totals::gpu_hours, &Totals::cost})
    this->*part += other.*part;
  for (const auto part :
       {&Sums::here_cpu_hours, &Sums::parallel_cpu_hours, &Sums::wait_s, &Sums::saved_hours})
    this->*part += other.*part;
  waits += other.waits;
  compared += other.compared;
}

Totals Sums::totals(double available) const {
  Totals all = *this;
  if (waits > 0) all.mean_wait_s = wait_s / static_cast<double>(waits);
  all.available_cpu_hours = available;
  if (available > 0) all.utilisation = here_cpu_hours / available;
  return all;
}

Result<Reckoner> Reckoner::start(Question question) {
  std::vector<Step> steps = SHEAF_TRY(steps_of(question));
  return Reckoner(std::move(question), std::move(steps));
}

std::optional<std::size_t> Reckoner::enrol(const Labels& stored) {
  Labels labels = question_.spelled_out(stored);
  if (!question_.selects(labels)) return std::nullopt;
  parties_.push_back({stored, std::move(labels)});
  return parties_.size() - 1;
}

template <class Take>
void Reckoner::spread(Instant from, Instant until, Take take) const {
  auto step = std::ranges::upper_bound(steps_, from, {}, &Step::from);
  if (step != steps_.begin()) --step;
  for (; step != steps_.end() && step->from <= until; ++step) {
    const Instant end = std::next(step) == steps_.end() ? question_.until : std::next(step)->from;
    take(static_cast<std::size_t>(step - steps_.begin()), end,
         part_within(from, until, step->from, end));
  }
}

void Reckoner::add(std::size_t party, const Use& use) {
  Party& who = parties_[party];
  spread(use.start_time, use.end_time, [&](std::size_t step, Instant end, double part) {
    const auto holds = [&](Instant time) { return time >= steps_[step].from && time < end; };
    const bool ends = use.ending != Ending::running && holds(use.end_time);
    if (part == 0 && !ends) return;
    Sums& sums = who.by_step[step];
    const double hours = part * in_hours(use.run);
    sums.cpu_hours += use.cpus * hours;
    if (who.stored.site.empty()) sums.here_cpu_hours += use.cpus * hours;
    if (use.cpus > 1) sums.parallel_cpu_hours += use.cpus * hours;
    sums.gpu_hours += static_cast<double>(use.gpu_permille) / kWholeGpu * hours;
    sums.used_cpu_hours += part * in_hours(use.cpu_time);
    sums.lost_cpu_hours += part * use.cpus * in_hours(use.lost);
    sums.cost += part * use.cost;
    if (holds(use.start_time)) {
      spreads_.add_start(use);
      sums.waits += use.wait ? 1 : 0;
      sums.wait_s += std::chrono::duration<double>(use.wait.value_or(Duration{})).count();
    }
    if (!ends) return;
    spreads_.add_end(use);
    ++sums.attempts;
    sums.jobs += use.length ? 1 : 0;
    sums.failed +=
        use.length && use.ending != Ending::completed && use.ending != Ending::cancelled ? 1 : 0;
    sums.compared += use.gain ? 1 : 0;
    sums.saved_hours += in_hours(use.gain.value_or(Duration{}));
  });
}

void Reckoner::add(const Sample& sample) {
  const Labels labels{.pool = sample.pool, .owner = sample.owner, .site = question_.site};
  const auto rules_out = [&](const NamedValue& it) {
    const Label* label = label_called(it.name);
    return label != nullptr && concerns_nodes(it.name) &&
           !same_name(labels.*label->member, it.value);
  };
  if (sample.pool.empty() || std::ranges::any_of(question_.where, rules_out)) return;
  spread(sample.from, sample.until, [&](std::size_t step, Instant /*end*/, double part) {
    if (part > 0)
      available_[{sample.pool, sample.owner, step}] += part * in_hours(sample.available);
  });
}

std::vector<ReportRow> Reckoner::rows_by(const std::vector<std::string>& words) const {
  const auto key_of = [&](const Labels& labels, std::size_t step) {
    Key key;
    for (const std::string& word : words) {
      const Label* label = label_called(word);
      key.push_back(label != nullptr ? labels.*label->member : steps_[step].name);
    }
    return key;
  };
  std::map<Key, Sums> sums;
  for (const Party& party : parties_) {
    for (const auto& [step, part] : party.by_step) sums[key_of(party.labels, step)].add(part);
  }
  std::map<Key, double> available;
  for (const auto& [where, hours] : available_) {
    const auto& [pool, owner, step] = where;
    const Key key = key_of({.pool = pool, .owner = owner, .site = question_.site}, step);
    available[key] += hours;
    // A pool or a day that had no jobs is still worth a row.
    if (std::ranges::all_of(words, concerns_nodes)) sums[key];
  }
  std::vector<ReportRow> rows;
  for (const auto& [key, sum] : sums) {
    Key nodes = key;
    for (std::size_t at = 0; at < words.size(); ++at) {
      if (!concerns_nodes(words[at])) nodes[at].clear();
    }
    rows.push_back({sum.totals(available[nodes]), key});
  }
  if (std::ranges::all_of(words, label_called))
    std::ranges::stable_sort(rows, std::greater{}, &ReportRow::cpu_hours);
  return rows;
}

std::vector<OwnerRow> Reckoner::owners() const {
  std::map<std::string, OwnerRow> rows;
  const auto row = [&](const std::string& name) -> OwnerRow& {
    return rows.try_emplace(name, OwnerRow{name}).first->second;
  };
  for (const auto& [where, hours] : available_) {
    if (const std::string& owner = std::get<1>(where); !owner.empty())
      row(owner).owned_cpu_hours += hours;
  }
  for (const auto& [it, labels, by_step, whole] : parties_) {
    if (!by_step.empty() && it.site.empty() && !it.owner.empty() && !it.is_own)
      row(it.owner).lent_cpu_hours += whole.cpu_hours;
  }
  for (const auto& [it, labels, by_step, whole] : parties_) {
    if (by_step.empty() || !it.home.empty()) continue;
    // A person who lends a machine has a row too, as has a group whose pool its subgroups use.
    std::set<std::string> names{it.group};
    if (rows.contains(it.user)) names.insert(it.user);
    if (it.is_own) names.insert(it.owner);
    for (const std::string& name : names) {
      row(name).cpu_hours += whole.cpu_hours;
      if (!it.is_own) row(name).borrowed_cpu_hours += whole.cpu_hours;
    }
  }
  return most_first(std::move(rows));
}

std::vector<MoveRow> Reckoner::moves() const {
  std::map<Key, MoveRow> rows;
  for (const auto& [stored, it, by_step, whole] : parties_) {
    if (by_step.empty() || stored.site == stored.home) continue;
    MoveRow& row = rows.try_emplace({it.home, it.site}, MoveRow{it.home, it.site}).first->second;
    row.jobs += whole.jobs;
    row.cpu_hours += whole.cpu_hours;
    row.compared += whole.compared;
    row.saved_hours += whole.saved_hours;
  }
  return most_first(std::move(rows));
}

std::vector<LedgerRow> Reckoner::ledger() const {
  std::map<Key, LedgerRow> rows;
  for (const auto& [it, labels, by_step, whole] : parties_) {
    const bool is_a_loan =
        it.site != it.home || (!it.is_own && (!it.owner.empty() || whole.cost > 0));
    if (by_step.empty() || !is_a_loan) continue;
    const LedgerRow fresh{labels.site, it.owner, it.pool, labels.home,
                          it.home.empty() ? it.group : ""};
    LedgerRow& row = rows.try_emplace({fresh.lender_site, fresh.lender, fresh.pool,
                                       fresh.borrower_site, fresh.borrower},
                                      fresh)
                         .first->second;
    row.cpu_hours += whole.cpu_hours;
    row.gpu_hours += whole.gpu_hours;
    row.cost += whole.cost;
  }
  return most_first(std::move(rows));
}

Report Reckoner::finish() {
  Sums all;
  for (Party& party : parties_) {
    for (const auto& [step, part] : party.by_step) party.whole.add(part);
    all.add(party.whole);
  }
  double available = 0;
  for (const auto& [where, hours] : available_) available += hours;

  Report report{all.totals(available), question_.site, question_.from, question_.until,
                question_.by};
  if (!question_.by.empty()) report.rows = rows_by(question_.by);
  report.pools = rows_by({"pool"});
  std::erase_if(report.pools,
                [](const ReportRow& it) { return it.key.front().find('@') != std::string::npos; });
  report.top_users = rows_by({"user"});
  report.top_users.resize(std::min(report.top_users.size(), kTopUsers));
  report.owners = owners();
  report.parallel_cpu_hours = all.parallel_cpu_hours;
  report.moves = moves();
  report.ledger = ledger();
  spreads_.fill_in(report);
  return report;
}

}  // namespace sheaf::reports
