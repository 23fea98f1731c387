// logbook.h: what an agent remembers for its machine's owner: the switch, and the hours given.
#pragma once

#include <boost/describe/class.hpp>
#include <optional>
#include <string>
#include <vector>

#include "model/owner.h"
#include "net/loop.h"

namespace sheaf::agent {

struct LogbookPage {
  int version = 1;
  Presence presence = Presence::automatic;
  std::optional<Instant> lapse;  // Of the word of somebody who is not the owner.
  std::vector<Gift> given;
};
BOOST_DESCRIBE_STRUCT(LogbookPage, (), (version, presence, lapse, given))

class Logbook {
 public:
  // A damaged one reads as the owner being here, since that may be what it said.
  Logbook(net::Loop& loop, std::string path);
  Logbook(const Logbook&) = delete;
  Logbook& operator=(const Logbook&) = delete;
  ~Logbook();

  [[nodiscard]] Presence presence(Instant now) const;
  [[nodiscard]] bool is_provisional() const { return page_.lapse.has_value(); }
  // It holds even if it cannot be written.
  [[nodiscard]] Result<void> set_presence(Presence presence, std::optional<Instant> lapse);

  void give(const std::string& user, Duration cpu_time);
  [[nodiscard]] const std::vector<Gift>& given() const { return page_.given; }

 private:
  [[nodiscard]] Result<void> write();

  std::string path_;
  LogbookPage page_;
  net::Timer writing_;
};

}  // namespace sheaf::agent
