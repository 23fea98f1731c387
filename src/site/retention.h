// retention.h: has the store purged of what is older than `keep_jobs` and `keep_accounts`.
#pragma once

#include "formats/config.h"
#include "net/loop.h"
#include "site/driver.h"
#include "store/reader.h"

namespace sheaf::site {

class Retention {
 public:
  Retention(net::Loop& loop, Driver& driver, store::Archive& archive, const SiteSettings& settings);

 private:
  void look_later();
  void look();

  Driver& driver_;
  store::Archive& archive_;
  Seconds keep_jobs_;
  Seconds keep_accounts_;
  net::Timer timer_;
};

}  // namespace sheaf::site
