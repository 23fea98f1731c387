// storage.h: the routes of a user's stored files, their collection, and the threads that move them.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "files/catalogue.h"
#include "net/crew.h"
#include "site/depot.h"
#include "site/route.h"

namespace sheaf::site {

class Storage {
 public:
  Storage(net::Loop& loop, const Home& home, const SiteSettings& settings);

  [[nodiscard]] std::vector<Route> routes();

  // Checks that all of a job's inputs are here. They stay while the lease does.
  struct Secured {
    std::shared_ptr<Depot::Lease> lease;
    std::int64_t largest_part_bytes = 0;
  };
  void secure(const User& user, const Digest& inputs,
              std::function<void(const Result<Secured>&)> then);

  // Upgrades the call's connection, and hands it to `work` on a thread. Callers wait for nobody but
  // themselves.
  using Work = std::function<Result<void>(net::Channel&, Depot::Lease&)>;
  [[nodiscard]] Result<void> converse(const Call& call, const User& owner, Work work);

  // The same for the body of an ordinary answer.
  void stream(const Call& call, const net::Response& head, const User& owner, Work work);

  [[nodiscard]] Depot& depot() { return depot_; }
  // They are forgotten soon after the last call, which must be made on the loop.
  [[nodiscard]] files::Catalogues& catalogues();
  [[nodiscard]] net::Crew& crew() { return crew_; }
  // Must follow whatever may have stored files.
  void collect_later();

 private:
  [[nodiscard]] std::function<void(net::Channel)> on_a_thread(std::string lane, const User& owner,
                                                              Work work);
  [[nodiscard]] Result<void> upload(const Call& call);
  [[nodiscard]] Result<void> report(const Call& call, bool clear);

  Depot depot_;
  Duration interval_;
  net::Timer collection_;
  files::Catalogues catalogues_;
  net::Timer forgetting_;
  net::Crew crew_;
};

}  // namespace sheaf::site
