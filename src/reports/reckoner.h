// reckoner.h: adds up a report in one pass over the attempts, in memory that does not grow with
// their number, but for one figure of each start estimate.
//
// An attempt's hours are spread evenly from its start to its end, so reports of periods that follow
// one another add up to that of the whole. A job counts where it ends, and a wait where its attempt
// starts.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "model/report.h"
#include "reports/question.h"
#include "reports/spreads.h"

namespace sheaf::reports {

// Totals that can be added together.
struct Sums : Totals {
  double here_cpu_hours = 0;
  double parallel_cpu_hours = 0;
  std::int64_t waits = 0;
  double wait_s = 0;
  std::int64_t compared = 0;
  double saved_hours = 0;

  void add(const Sums& other);
  [[nodiscard]] Totals totals(double available) const;
};

class Reckoner {
 public:
  [[nodiscard]] static Result<Reckoner> start(Question question);

  // Gives the number by which to add the attempts that have these labels, if they are selected.
  [[nodiscard]] std::optional<std::size_t> enrol(const Labels& stored);
  void add(std::size_t party, const Use& use);
  void add(const Sample& sample);

  // Once it is, adding more is of no use.
  [[nodiscard]] bool is_too_large() const;
  [[nodiscard]] Result<Report> finish();

 private:
  struct Party {
    Labels stored;
    Labels labels;
    std::size_t group = 0;
    std::optional<Sums> whole;  // Nothing, if the period has none of its attempts.
  };
  using Key = std::vector<std::string>;

  Reckoner(Question question, std::vector<TimeStep> steps)
      : question_(std::move(question)), steps_(std::move(steps)) {}

  // Calls `take` with each step that the stretch touches, its end, and its part of the stretch.
  template <class Take>
  void spread(Instant from, Instant until, Take take) const;
  [[nodiscard]] std::size_t group_of(const Labels& labels);
  [[nodiscard]] std::vector<ReportRow> grouped_rows() const;
  [[nodiscard]] std::vector<ReportRow> rows_by(const std::string& label) const;
  [[nodiscard]] std::vector<OwnerRow> owners() const;
  [[nodiscard]] std::vector<MoveRow> moves() const;
  [[nodiscard]] std::vector<LedgerRow> ledger() const;

  Question question_;
  std::vector<TimeStep> steps_;
  std::vector<Party> parties_;
  std::map<Key, std::size_t> groups_;  // What the question's labels are, with a gap for the time.
  // The next two are by group * steps + step.
  std::unordered_map<std::size_t, Sums> cells_;
  std::unordered_map<std::size_t, double> available_in_cells_;
  std::map<std::pair<std::string, std::string>, double> available_;  // By pool and owner.
  Spreads spreads_;
};

}  // namespace sheaf::reports
