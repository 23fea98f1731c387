// pilot.h: an agent that runs as a job of an engine's, and has nothing on its node but TMPDIR.
#pragma once

#include <boost/describe.hpp>

#include "formats/config.h"
#include "net/endpoint.h"

namespace sheaf::agent {

struct PilotBrief {
  net::Endpoint site;
  std::string key;  // Shown in place of a certificate.
  NodeSettings node;
  std::vector<std::string> secrets;  // Folders that its sandboxes must hide.
  Seconds time{};                    // That the engine gives it.
  Seconds patience{};                // With no site and no attempt, after which it leaves.
};
BOOST_DESCRIBE_STRUCT(PilotBrief, (), (site, key, node, secrets, time, patience))

// `sheafd pilot BRIEF`. The site says when it is to leave. It fails if it never reaches the site.
[[nodiscard]] Result<void> run_pilot(const std::string& brief_file);

}  // namespace sheaf::agent
