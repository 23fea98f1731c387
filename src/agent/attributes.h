// attributes.h: a machine's system and processor, as ClassAd attributes with HTCondor's names.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/named_value.h"

namespace sheaf::agent {

// From the texts of os-release and /proc/cpuinfo, and `uname -m`. What they lack is left out.
[[nodiscard]] std::vector<NamedValue> system_attributes(std::string_view os_release);
[[nodiscard]] std::vector<NamedValue> processor_attributes(std::string_view cpuinfo,
                                                           std::string_view architecture);

// All of them, for this machine.
[[nodiscard]] std::vector<NamedValue> discover_attributes();

}  // namespace sheaf::agent
