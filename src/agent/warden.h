// warden.h: stands in for a machine's owner: reads the sensors, has the Guardian judge, carries
// that out, and answers `sheaf owner`. With no policy and no job that needs it, it never wakes.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "agent/foreman.h"
#include "agent/guardian.h"
#include "agent/keyboard.h"
#include "agent/logbook.h"
#include "agent/probes.h"
#include "agent/sensors.h"
#include "formats/home.h"
#include "net/http_server.h"

namespace sheaf::agent {

class Warden {
 public:
  // `tell_site` may drop what it is given, since each Hello has the latest.
  Warden(net::Loop& loop, const Home& home, OwnerPolicy policy, const NodeSpec& spec,
         std::string scratch, Foreman& foreman, std::function<void(const link::ToSite&)> tell_site);
  Warden(const Warden&) = delete;
  Warden& operator=(const Warden&) = delete;
  ~Warden();

  // Opens the owner's socket, and takes the first look.
  [[nodiscard]] Result<void> start();
  // Whenever the Foreman has got a guest to watch.
  void look_soon();
  // Before a launch is handed to the Foreman.
  void look_if_stale();

  void set_linked(bool is_linked) { is_linked_ = is_linked; }
  void sign(link::Hello& hello) const;
  [[nodiscard]] std::optional<std::string> refusal(const link::Launch& launch);
  void give(const std::string& user, Duration cpu_time) { logbook_.give(user, cpu_time); }

 private:
  void look();
  void read_senses(Scene& scene);
  void publish();
  void put_to_sleep();
  void serve(const std::shared_ptr<net::Exchange>& exchange);
  [[nodiscard]] Result<void> work_switch(const net::Request& request, uid_t caller);
  [[nodiscard]] OwnerView view() const;

  net::Loop& loop_;
  std::string socket_;
  std::string scratch_;
  OwnerPolicy policy_;
  Foreman& foreman_;
  std::function<void(const link::ToSite&)> tell_site_;
  Guardian guardian_;
  Logbook logbook_;
  Keyboard keyboard_;
  Sensors sensors_;
  Probes probes_;
  link::Offering told_;
  bool is_linked_ = false;

  Duration looked_at_{};
  Duration felt_at_{};
  net::Timer next_look_;
  net::Timer going_down_;  // Set for as long as `sheaf down` keeps asking.
  std::optional<net::Worker> sleeper_;
  std::optional<net::HttpServer> server_;
};

}  // namespace sheaf::agent
