#include "reports/reckoner.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "model/hours.h"
#include "model/policy.h"

namespace sheaf::reports {
namespace {

constexpr std::size_t kTopUsers = 10;
constexpr std::size_t kMostRows = 200'000;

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

void count_end(Sums& sums, const Use& use) {
  ++sums.attempts;
  sums.jobs += use.length ? 1 : 0;
  sums.failed +=
      use.length && use.ending != Ending::completed && use.ending != Ending::cancelled ? 1 : 0;
  sums.compared += use.gain ? 1 : 0;
  sums.saved_hours += in_hours(use.gain.value_or(Duration{}));
}

Key key_of(const Key& words, const Labels& labels) {
  Key key;
  for (const std::string& word : words) {
    const Label* label = label_called(word);
    key.push_back(label != nullptr ? labels.*label->member : "");
  }
  return key;
}

std::vector<ReportRow> rows_of(const Key& words, std::map<Key, Sums> sums,
                               std::map<Key, double> available) {
  // A pool or a day that had no jobs is still worth a row.
  if (std::ranges::all_of(words, concerns_nodes)) {
    for (const auto& [key, hours] : available) sums[key];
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
  // Jobs carry on while their site or their agent is down, when nothing counts the nodes.
  all.available_cpu_hours = std::max(available, here_cpu_hours);
  if (all.available_cpu_hours > 0) all.utilisation = here_cpu_hours / all.available_cpu_hours;
  return all;
}

Result<Reckoner> Reckoner::start(Question question) {
  std::vector<TimeStep> steps = SHEAF_TRY(steps_of(question));
  return Reckoner(std::move(question), std::move(steps));
}

std::optional<std::size_t> Reckoner::enrol(const Labels& stored) {
  Labels labels = question_.spelled_out(stored);
  if (!question_.selects(labels)) return std::nullopt;
  const std::size_t group = group_of(labels);
  parties_.push_back({stored, std::move(labels), group});
  return parties_.size() - 1;
}

std::size_t Reckoner::group_of(const Labels& labels) {
  return groups_.try_emplace(key_of(question_.by, labels), groups_.size()).first->second;
}

template <class Take>
void Reckoner::spread(Instant from, Instant until, Take take) const {
  auto step = std::ranges::upper_bound(steps_, from, {}, &TimeStep::from);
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
    Sums sums;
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
      sums.wait_s += in_seconds(use.wait.value_or(Duration{}));
    }
    if (ends) {
      spreads_.add_end(use);
      count_end(sums, use);
    }
    cells_[who.group * steps_.size() + step].add(sums);
    (who.whole ? *who.whole : who.whole.emplace()).add(sums);
  });
}

void Reckoner::add(const Sample& sample) {
  const Labels labels{.pool = sample.pool, .owner = sample.owner, .site = question_.site};
  const auto rules_out = [&](const NamedValue& it) {
    const Label* label = label_called(it.name);
    return label != nullptr && concerns_nodes(it.name) &&
           !same_name(labels.*label->member, it.value);
  };
  if (sample.pool.empty() || std::ranges::any_of(question_.where, rules_out) || is_too_large())
    return;
  const std::size_t group = group_of(labels);
  spread(sample.from, sample.until, [&](std::size_t step, Instant /*end*/, double part) {
    if (part == 0) return;
    available_[{sample.pool, sample.owner}] += part * in_hours(sample.available);
    available_in_cells_[group * steps_.size() + step] += part * in_hours(sample.available);
  });
}

std::vector<ReportRow> Reckoner::grouped_rows() const {
  std::vector<const Key*> groups(groups_.size());
  for (const auto& [key, group] : groups_) groups[group] = &key;
  const auto key_at = [&](std::size_t cell) {
    Key key = *groups[cell / steps_.size()];
    for (std::size_t at = 0; at < key.size(); ++at) {
      if (label_called(question_.by[at]) == nullptr) key[at] = steps_[cell % steps_.size()].name;
    }
    return key;
  };
  std::map<Key, Sums> sums;
  for (const auto& [cell, part] : cells_) sums.emplace(key_at(cell), part);
  std::map<Key, double> available;
  for (const auto& [cell, hours] : available_in_cells_) available.emplace(key_at(cell), hours);
  return rows_of(question_.by, std::move(sums), std::move(available));
}

std::vector<ReportRow> Reckoner::rows_by(const std::string& label) const {
  const Key words{label};
  std::map<Key, Sums> sums;
  for (const Party& party : parties_) {
    if (party.whole) sums[key_of(words, party.labels)].add(*party.whole);
  }
  std::map<Key, double> available;
  for (const auto& [where, hours] : available_)
    available[key_of(words, {.pool = where.first, .owner = where.second})] += hours;
  return rows_of(words, std::move(sums), std::move(available));
}

std::vector<OwnerRow> Reckoner::owners() const {
  std::map<std::string, OwnerRow> rows;
  const auto row = [&](const std::string& name) -> OwnerRow& {
    return rows.try_emplace(name, OwnerRow{name}).first->second;
  };
  for (const auto& [where, hours] : available_) {
    if (const std::string& owner = where.second; !owner.empty())
      row(owner).owned_cpu_hours += hours;
  }
  for (const auto& [stored, labels, group, whole] : parties_) {
    if (whole && stored.site.empty() && !stored.owner.empty() && !stored.is_own)
      row(stored.owner).lent_cpu_hours += whole->cpu_hours;
  }
  for (const auto& [stored, labels, group, whole] : parties_) {
    if (!whole || !stored.home.empty()) continue;
    // A person who lends a machine has a row too, as has a group whose pool its subgroups use.
    std::set<std::string> names{stored.group};
    if (rows.contains(stored.user)) names.insert(stored.user);
    if (stored.is_own) names.insert(stored.owner);
    const double cpu_hours = whole->cpu_hours;
    for (const std::string& name : names) {
      row(name).cpu_hours += cpu_hours;
      if (!stored.is_own && !(stored.owner.empty() && stored.site.empty()))
        row(name).borrowed_cpu_hours += cpu_hours;
    }
  }
  return most_first(std::move(rows));
}

std::vector<MoveRow> Reckoner::moves() const {
  std::map<Key, MoveRow> rows;
  for (const auto& [stored, labels, group, whole] : parties_) {
    if (!whole || stored.site == stored.home) continue;
    MoveRow& row = rows.try_emplace({labels.home, labels.site}, MoveRow{labels.home, labels.site})
                       .first->second;
    row.jobs += whole->jobs;
    row.cpu_hours += whole->cpu_hours;
    row.compared += whole->compared;
    row.saved_hours += whole->saved_hours;
  }
  return most_first(std::move(rows));
}

std::vector<LedgerRow> Reckoner::ledger() const {
  std::map<Key, LedgerRow> rows;
  for (const auto& [stored, labels, group, whole] : parties_) {
    if (!whole) continue;
    const bool is_a_loan = stored.site != stored.home ||
                           (!stored.is_own && (!stored.owner.empty() || whole->cost > 0));
    if (!is_a_loan) continue;
    const LedgerRow fresh{labels.site, stored.owner, stored.pool, labels.home,
                          stored.home.empty() ? stored.group : ""};
    LedgerRow& row = rows.try_emplace({fresh.lender_site, fresh.lender, fresh.pool,
                                       fresh.borrower_site, fresh.borrower},
                                      fresh)
                         .first->second;
    row.cpu_hours += whole->cpu_hours;
    row.gpu_hours += whole->gpu_hours;
    row.cost += whole->cost;
  }
  return most_first(std::move(rows));
}

bool Reckoner::is_too_large() const {
  return std::max(cells_.size(), available_in_cells_.size()) > kMostRows;
}

Result<Report> Reckoner::finish() {
  if (is_too_large()) {
    return invalid(fmt::format("the report would have more than {} rows", kMostRows),
                   "shorten the period, choose a longer unit, or group by less");
  }
  Sums all;
  for (const Party& party : parties_) all.add(party.whole.value_or(Sums{}));
  double available = 0;
  for (const auto& [where, hours] : available_) available += hours;

  Report report{all.totals(available), question_.site, question_.from, question_.until,
                question_.by};
  if (!question_.by.empty()) report.rows = grouped_rows();
  report.pools = rows_by("pool");
  std::erase_if(report.pools,
                [](const ReportRow& it) { return it.key.front().find('@') != std::string::npos; });
  report.top_users = rows_by("user");
  report.top_users.resize(std::min(report.top_users.size(), kTopUsers));
  report.owners = owners();
  report.parallel_cpu_hours = all.parallel_cpu_hours;
  report.moves = moves();
  report.ledger = ledger();
  spreads_.fill_in(report);
  return report;
}

}  // namespace sheaf::reports
