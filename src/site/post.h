// post.h: sends the notices that wait in the store, in bundles, until each has arrived.
//
// A notice leaves the store only after its bundle has been taken, so a crash can repeat one, but
// never lose it.
#pragma once

#include <map>

#include "formats/config.h"
#include "net/crew.h"
#include "site/driver.h"

namespace sheaf::site {

class Post {
 public:
  Post(net::Loop& loop, Driver& driver, std::string database, const SiteSettings& settings)
      : loop_(loop),
        driver_(driver),
        database_(std::move(database)),
        settings_(settings),
        crew_(loop, 4) {}

  // Call for each destination with notices in the store, when those get there and at a start.
  void expect(const std::string& destination);

  // Cuts short the pause before its next try.
  void hurry(const std::string& destination);
  // Of the destinations whose last bundle did not arrive: why not.
  [[nodiscard]] std::vector<std::string> troubles() const;
  [[nodiscard]] std::int64_t sent() const { return sent_; }
  [[nodiscard]] std::int64_t failures() const { return failures_; }

 private:
  struct Round {
    explicit Round(net::Loop& loop) : timer(loop) {}

    net::Timer timer;
    Duration pause{};
    std::string trouble;
    bool has_more = false;  // Notices have come since the store was read.
  };
  struct Trip {
    std::int64_t last = 0;  // Up to which the notices are done with. 0 to try again.
    std::string trouble;
    bool has_more = false;
  };

  void send_after(Duration pause, const std::string& destination);
  [[nodiscard]] Trip carry(const std::string& destination, const std::string& site_id) const;
  void carried(const std::string& destination, const Trip& trip);

  net::Loop& loop_;
  Driver& driver_;
  std::string database_;
  const SiteSettings& settings_;
  std::map<std::string, Round> rounds_;
  std::int64_t sent_ = 0;
  std::int64_t failures_ = 0;
  net::Crew crew_;
};

}  // namespace sheaf::site
