// drafts.h: the routes by which a browser uploads files, and has them read as a job.
//
// A draft is only an answer. The caller submits it, like any other job.
#pragma once

#include "site/storage.h"

namespace sheaf::site {

class Drafts {
 public:
  Drafts(net::Loop& loop, Storage& storage, const Home& home, const SiteSettings& settings);

  [[nodiscard]] std::vector<Route> routes();

 private:
  [[nodiscard]] Result<void> take_blob(const Call& call);
  [[nodiscard]] Result<void> draft(const Call& call);

  Storage& storage_;
  std::string folder_;
  const SiteSettings& settings_;
  net::Crew crew_;
};

}  // namespace sheaf::site
