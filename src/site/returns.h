// returns.h: the routes that give users what their jobs have made, wherever those users are.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "site/agents.h"
#include "site/deputies.h"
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

 private:
  [[nodiscard]] Result<void> snapshot(const Call& call);
  [[nodiscard]] Result<void> results(const Call& call);
  [[nodiscard]] Result<void> log(const Call& call);

  // Refuses a job that is not the caller's to see.
  [[nodiscard]] Result<Briefing> briefing_for(const Call& call);
  [[nodiscard]] Result<Briefing> portable_job(const Call& call);
  [[nodiscard]] std::vector<const AttemptRecord*> running(const TaskRef& ref) const;

  void read_stored(const Call& call, const User& owner, const Digest& tree, const std::string& path,
                   std::int64_t offset);
  void read_on_node(const Call& call, const AttemptRecord& attempt, link::AskLog ask);
  [[nodiscard]] Result<void> read_in_place(const Call& call, const files::LogQuestion& question);

  Parts the_;
  std::string database_;
  std::string site_;
};

}  // namespace sheaf::site
