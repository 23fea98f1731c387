// harvest.h: a job's results, one task after another: those of its latest attempt that has any.
//
// It reads the store as it goes, so an array of any size takes little memory. It blocks.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "site/briefing.h"
#include "site/depot.h"

namespace sheaf::site {

class Harvest {
 public:
  struct Subject {
    Briefing briefing;
    std::optional<TaskIndex> task;           // Empty for all.
    std::map<AttemptId, Digest> unfinished;  // What open attempts have sent so far.
    std::string site;
  };
  Harvest(const Subject& subject, const std::string& database, const Depot::Lease& lease)
      : subject_(subject),
        lease_(lease),
        archive_(store::Archive::open(database)),
        from_(subject.task.value_or(0)) {}

  // Gives nothing after the last.
  [[nodiscard]] Result<std::optional<files::Parcel>> next();

 private:
  struct Crop {
    Digest tree;
    Invocation invocation;
  };

  void read_more(store::Reader& reader);
  [[nodiscard]] Digest tree_of(const AttemptRecord& attempt) const;

  const Subject& subject_;
  const Depot::Lease& lease_;
  Result<store::Archive> archive_;
  std::optional<TaskIndex> from_;  // Empty when all have been read.
  std::deque<Crop> ready_;
  std::optional<Error> trouble_;
};

// Explains a stored file that is missing.
[[nodiscard]] Error as_collected(Error error);

}  // namespace sheaf::site
