// reports.h: the routes that add up the site's past.
//
// Each request has a thread of the lowest priority and a connection of its own, so it delays
// neither scheduling nor listings.
#pragma once

#include "net/crew.h"
#include "reports/question.h"
#include "site/chronicle.h"
#include "site/route.h"
#include "store/reader.h"

namespace sheaf::site {

class Reports {
 public:
  Reports(net::Loop& loop, Driver& driver, Chronicle& chronicle, std::string database,
          std::string site)
      : driver_(driver),
        chronicle_(chronicle),
        database_(std::move(database)),
        site_(std::move(site)),
        crew_(loop, 2) {}

  [[nodiscard]] std::vector<Route> routes();

  // `ask` takes a Reader and gives a Result, which `then` gets on the loop.
  template <class Ask, class Then>
  void read(const Call& call, Ask ask, Then then) {
    crew_.run(
        call.actor.user.name,
        [this, ask = std::move(ask)]() mutable {
          give_way();
          return store::Archive::open(database_).and_then(
              [&](store::Archive archive) { return archive.read(std::ref(ask)); });
        },
        std::move(then));
  }

 private:
  static void give_way();
  [[nodiscard]] Result<reports::Question> question_in(const Call& call) const;
  [[nodiscard]] Result<void> report(const Call& call);
  [[nodiscard]] Result<void> attempts(const Call& call);
  [[nodiscard]] Result<void> series(const Call& call);

  Driver& driver_;
  Chronicle& chronicle_;
  std::string database_;
  std::string site_;
  net::Crew crew_;
};

}  // namespace sheaf::site
