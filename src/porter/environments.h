// environments.h: unpacks conda environments and container images, once on each node.
//
// Both give the name in the cache of what the trip's steps will now run in.
#pragma once

#include <string>

#include "porter/trip.h"

namespace sheaf::porter {

[[nodiscard]] Result<std::string> provide_environment(Trip& trip, const Entry& archive);

// `file` is the input that is the image, or null if that is a registry's.
[[nodiscard]] Result<std::string> provide_image(Trip& trip, const std::string& image,
                                                const Entry* file);

}  // namespace sheaf::porter
