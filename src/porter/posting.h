// posting.h: what an agent tells the porter of one job's keeper. The keeper passes it on unread.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <string>
#include <vector>

#include "model/software.h"
#include "net/endpoint.h"

namespace sheaf::porter {

struct Posting {
  net::Endpoint site;
  std::string cache;  // If empty, the attempt has one of its own, in its keeper's folder.
  std::int64_t cache_mib = 0;
  std::string user;  // Names the user's part of the cache.
  // The job's. The keeper does not have it, so that it cannot reach a step that has the network.
  std::vector<std::string> environment;
  std::vector<Software> software;  // All that the node declares.
  bool may_use_web = false;
  // Inside an engine, these folders of blobs stand in for the site.
  std::string spooled_inputs;
  std::string spooled_results;
};
BOOST_DESCRIBE_STRUCT(Posting, (),
                      (site, cache, cache_mib, user, environment, software, may_use_web,
                       spooled_inputs, spooled_results))

}  // namespace sheaf::porter
