// berth.h: one portable attempt's place in its keeper's folder.
//
// The berth belongs to the keeper, so nothing that is named here can be a job's link. Only what is
// inside directory() is the job's. It is removed with the keeper's folder, however that ends.
#pragma once

#include <boost/describe.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/posix.h"
#include "exec/errand.h"
#include "porter/stamp.h"

namespace sheaf::porter {

// A large input as it was put in the directory.
struct Loan {
  Stamp stamp;
  std::string content;  // Names its bytes and its mode.
};
BOOST_DESCRIBE_STRUCT(Loan, (), (stamp, content))

// What the porter that filled the directory leaves for those that take results out of it.
struct Ticket {
  keeper::Errand errand;
  std::vector<Stamp> stamps;
  std::vector<Loan> loans;
};
BOOST_DESCRIBE_STRUCT(Ticket, (), (errand, stamps, loans))

class Berth {
 public:
  Berth(std::string keeper_folder, AttemptId attempt);

  // Makes it anew, with an empty directory, and removes those of the keeper's earlier attempts.
  [[nodiscard]] Result<void> make(const std::optional<keeper::Account>& account) const;
  // Comes before the directory is disturbed, so that no later porter takes its remains for results.
  void conclude(const Outcome& outcome) const;
  [[nodiscard]] std::optional<Outcome> outcome() const;
  // Leaves only the logs, which are still read until the site has the outcome.
  void clear() const;

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string directory() const { return path_ + "/job"; }
  [[nodiscard]] std::string workshop() const { return path_ + "/workshop"; }
  [[nodiscard]] std::string spares() const { return keeper_folder_ + "/spares"; }
  [[nodiscard]] std::string step_log() const { return path_ + "/step"; }
  [[nodiscard]] std::string log(bool error_stream) const {
    return path_ + (error_stream ? "/error" : "/output");
  }

  // Where the attempt's streams go: a log, /dev/null, or for an error stream that has no file of
  // its own, the same place as the output.
  [[nodiscard]] std::string output_of(const Invocation& attempt) const;
  [[nodiscard]] std::string errors_of(const Invocation& attempt) const;
  // Adds "sheaf: job 12 " and the words to the error stream.
  void remark(const keeper::Errand& errand, const std::string& words) const;

  [[nodiscard]] Result<void> leave(const Ticket& ticket) const;
  [[nodiscard]] Result<Ticket> ticket() const;

 private:
  std::string keeper_folder_;
  std::string path_;
};

}  // namespace sheaf::porter
