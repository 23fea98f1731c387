// results.h: gathers what a portable attempt brings back, each file under its destination.
//
// It follows none of the job's links, and takes no file that is not the job's own.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "files/pack.h"
#include "porter/trip.h"

namespace sheaf::porter {

class Results {
 public:
  // `copies` is as in files::PackOptions.
  explicit Results(const Trip& trip, std::string copies = {});

  // Both give a parcel that is good for as long as this is. The first leaves out what it must.
  [[nodiscard]] Result<files::Parcel> all(const Ticket& ticket, const std::vector<WebFile>& unsent);
  [[nodiscard]] Result<files::Parcel> logs();
  // Call it after all(), if at all. It has no entries if the job has yet to make any of the files
  // that it has named for one.
  [[nodiscard]] Result<files::Parcel> checkpoint(const Ticket& ticket, Duration run_time);

  // After all(): the first required result that the job did not make, and the first that it made
  // but that cannot travel.
  std::optional<std::string> missing;
  std::optional<std::string> refused;

 private:
  [[nodiscard]] bool can_travel(const std::string& path) const;
  [[nodiscard]] std::vector<Entry> further_results() const;
  void note_missing(const std::vector<Entry>& further);
  [[nodiscard]] Result<std::vector<std::string>> matches_of(const std::string& pattern) const;
  void add_logs(files::Packer& packer) const;
  void add_return(files::Packer& packer, const Return& asked);
  void add_new_files(files::Packer& packer, const std::vector<Stamp>& before);
  bool add(files::Packer& packer, const std::string& source, const std::string& destination);

  const Trip& trip_;
  std::string copies_;
  Fd berth_;
  Fd directory_;
  std::vector<Return> unmade_;    // That are required.
  std::set<std::string> taken_;   // Paths in the directory.
  std::set<std::string> filled_;  // Destinations.
};

}  // namespace sheaf::porter
