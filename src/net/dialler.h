// dialler.h: gets a connection to a site, and another whenever that is lost, and meanwhile keeps a
// member's certificate renewed. Neither ever blocks the loop.
#pragma once

#include <functional>
#include <random>

#include "net/endpoint.h"
#include "net/errand.h"

namespace sheaf::net {

class Dialler {
 public:
  struct Handlers {
    std::function<void(Channel)> on_channel;
    std::function<void(const Error&)> on_failure;
  };

  // Dials once the loop runs. `whom` is for the log: "the site".
  Dialler(Loop& loop, Endpoint site, std::string path, std::string whom, Handlers handlers);

  // The other end has spoken, so the next pause is short. That a link opens is not enough: a site
  // that cannot store what it is told drops it again at once.
  void heard();
  void lost();
  // Cuts a pause short.
  void hurry();

  [[nodiscard]] const Endpoint& site() const { return site_; }
  // Why the last try failed. Empty once the other end has spoken.
  [[nodiscard]] const std::string& trouble() const { return trouble_; }

 private:
  void dial();
  void dialled(Result<Channel> channel);
  void dial_later();
  void renew(bool is_due);  // And sets the timer for the next time.

  Endpoint site_;
  std::string path_;
  std::string whom_;
  Handlers handlers_;
  bool linked_ = false;
  Timer redial_;
  Timer renewal_;
  Duration pause_;
  std::minstd_rand jitter_;
  std::string trouble_;
  Errand dialler_;
  Errand renewer_;
};

}  // namespace sheaf::net
