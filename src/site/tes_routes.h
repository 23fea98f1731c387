// tes_routes.h: the site as a GA4GH Task Execution Service. A task is a job, and has its id.
#pragma once

#include <vector>

#include "site/commands.h"
#include "site/gate.h"
#include "site/queries.h"
#include "site/route.h"

namespace sheaf::site {

class TesRoutes {
 public:
  TesRoutes(Commands& commands, Queries& queries, Storage& storage, store::Archive& archive,
            Gate& gate, const SiteSettings& settings)
      : commands_(commands),
        queries_(queries),
        storage_(storage),
        archive_(archive),
        gate_(gate),
        settings_(settings) {}

  [[nodiscard]] std::vector<Route> routes();

 private:
  [[nodiscard]] Result<void> describe(const Call& call) const;
  [[nodiscard]] Result<void> create(const Call& call);
  [[nodiscard]] Result<void> get(const Call& call);
  [[nodiscard]] Result<void> list(const Call& call);
  [[nodiscard]] Result<void> cancel(const Call& call);

  Commands& commands_;
  Queries& queries_;
  Storage& storage_;
  store::Archive& archive_;
  Gate& gate_;
  const SiteSettings& settings_;
};

}  // namespace sheaf::site
