// rank_watch.h: notices when one of the ranks on this node ends badly.
//
// Those of `sheaf run` are reported. Those of an MPI are other processes' children, and are known
// by their variables. How such a one ended is certain only from Linux 6.15 on; before that, its
// parent may reap it first.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "exec/keeper/attempt.h"
#include "exec/poll.h"

namespace sheaf::keeper {

struct Fall {
  static constexpr std::string_view kType = "fall";
  int rank = 0;
  std::optional<int> status;  // As waitpid gives it, if it is known.
  bool by_itself = false;     // No launcher can have killed it for another rank's sake.
};
BOOST_DESCRIBE_STRUCT(Fall, (), (rank, status, by_itself))

class RankWatch {
 public:
  explicit RankWatch(const Fd& reports);

  void look_closely() { pace_.restart(Clock::now()); }

  void watch(Poll& poll) const;
  [[nodiscard]] std::vector<Fall> react(const Poll& poll, const Attempt* attempt);

 private:
  struct Rank {
    int number = 0;
    Fd process;
  };

  void find_ranks(const Attempt& attempt);
  void read_reports(std::vector<Fall>& falls) const;

  const Fd& reports_;
  Pace pace_;
  std::map<pid_t, Rank> ranks_;
};

}  // namespace sheaf::keeper
