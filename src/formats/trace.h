// trace.h: a record of jobs for the simulator to replay, in Standard Workload Format or as
// `sacct -P` prints it, either of them plain or gzipped.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/result.h"
#include "model/policy_views.h"

namespace sheaf {

// A trace names its users, but not their uids.
inline constexpr std::uint32_t kAnyUid = 1000;

// Jobs that were left out for one cause.
struct Skipped {
  std::string cause;
  std::int64_t jobs = 0;
  std::string first;  // "line 12", and what was said of that job.
};
BOOST_DESCRIBE_STRUCT(Skipped, (), (cause, jobs, first))

void note_skipped(std::vector<Skipped>& all, std::string_view cause, std::string_view which);

class Trace {
 public:
  // Most jobs repeat an earlier one's user and terms, so those are kept once.
  struct Kind {
    User user;
    Terms terms;
  };
  struct Job {
    std::uint64_t number = 0;
    Instant submit_time{};
    Duration run_time{};
    std::size_t kind = 0;
  };

  std::vector<Kind> kinds;
  std::vector<Job> jobs;
  std::vector<Skipped> skipped;
  std::optional<int> cpus;              // Of the machine, if the trace tells.
  std::optional<Instant> epoch;         // From which it counts its times, if it does.
  std::string_view numbering = "line";  // What a job's number is.

  void add(PastJob job);
  [[nodiscard]] std::string place(std::uint64_t number) const;

 private:
  std::map<std::tuple<std::string, Request, std::string, std::string, std::string,
                      std::vector<std::string>, bool, bool>,
           std::size_t, std::less<>>
      kind_numbers_;
};

// "-" is standard input. `cpus` takes the place of the machine's size in the trace. A line that
// makes no sense is an error, which names it; a job that cannot be replayed is only skipped.
[[nodiscard]] Result<Trace> read_trace(const std::string& path, std::optional<int> cpus);

// Each takes the lines that are not blank, one by one.
class TraceFormat {
 public:
  virtual ~TraceFormat() = default;
  [[nodiscard]] virtual Result<void> read(std::string_view line, std::uint64_t number) = 0;
  virtual void finish() = 0;
};

}  // namespace sheaf
