// returns.h: the routes that give users what their jobs have made, wherever those users are.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "site/agents.h"
#include "site/deputies.h"
#include "site/harvest.h"
#include "site/staging.h"

namespace sheaf::site {

class Returns {
 public:
  struct Parts {
    Driver& driver;
    store::Archive& archive;
    Agents& agents;
    Storage& storage;
    Staging& staging;
    Deputies& deputies;
  };
  Returns(const Parts& parts, std::string database, std::string site)
      : the_(parts), database_(std::move(database)), site_(std::move(site)) {}

  [[nodiscard]] std::vector<Route> routes();

  // Of the call's job, if that is portable and the caller's to see.
  [[nodiscard]] Result<Harvest::Subject> harvest_for(const Call& call);

  // For the visitor's sender. Calls back unless it gives an error.
  using TakeSlice = std::function<void(Result<LogSlice>)>;
  [[nodiscard]] Result<void> read_visitors_log(JobId job, const link::AskLog& ask,
                                               const TakeSlice& then);

 private:
  [[nodiscard]] Result<void> snapshot(const Call& call);
  [[nodiscard]] Result<void> results(const Call& call);
  [[nodiscard]] Result<void> log(const Call& call);

  // Refuses a job that is not the caller's to see.
  [[nodiscard]] Result<Briefing> briefing_for(const Call& call);
  [[nodiscard]] Result<Briefing> portable_job(const Call& call);
  [[nodiscard]] std::vector<const AttemptRecord*> running(const TaskRef& ref) const;

  [[nodiscard]] Result<void> read_log(const User& reader, const Briefing& briefing, TaskIndex task,
                                      const link::AskLog& ask, const TakeSlice& then);
  void read_stored(const User& owner, const Digest& tree, const std::string& path,
                   std::int64_t offset, const TakeSlice& then);
  [[nodiscard]] Result<void> read_in_place(const User& reader, const files::LogQuestion& question,
                                           const TakeSlice& then);

  Parts the_;
  std::string database_;
  std::string site_;
};

}  // namespace sheaf::site
