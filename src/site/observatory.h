// observatory.h: joins the parts that watch a site: reports, metrics, notices and the doctor.
#pragma once

#include "site/chronicle.h"
#include "site/ferry.h"
#include "site/lookout.h"
#include "site/metrics.h"
#include "site/notifier.h"
#include "site/peerage.h"
#include "site/post.h"
#include "site/reports.h"

namespace sheaf::site {

class Observatory {
 public:
  struct Parts {
    net::Loop& loop;
    Driver& driver;
    store::Archive& archive;
    Gate& gate;
    Peerage& peerage;
    Ferry& ferry;
    const SiteSettings& settings;
  };
  Observatory(const Parts& parts, const Home& home);

  // Comes before the driver's own load, which may already have news.
  [[nodiscard]] Result<void> load();
  // Once the loop has stopped.
  void close();

  // See Driver::Hooks.
  void noticed(const Change& change);
  void stored(std::span<const Change> changes);

  [[nodiscard]] std::vector<Route> routes();
  [[nodiscard]] net::Response metrics();

 private:
  [[nodiscard]] std::vector<SiteWeather> weather();
  [[nodiscard]] Result<void> examine_site(const Call& call);

  Parts the_;
  Chronicle chronicle_;
  Reports reports_;
  Post post_;
  Notifier notifier_;
  Lookout lookout_;
  Metrics metrics_;
};

}  // namespace sheaf::site
