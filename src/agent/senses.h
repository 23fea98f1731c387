// senses.h: what a machine's sensors have read, by the names that an owner's expressions use.
#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>

#include "base/result.h"
#include "classad/value.h"

namespace sheaf::agent {

// An error is a sensor that cannot be read.
using Senses = std::map<std::string, Result<classad::Value>, std::less<>>;

inline constexpr const char* kKeyboardIdle = "KeyboardIdle";
inline constexpr const char* kLoggedInUsers = "LoggedInUsers";
inline constexpr const char* kOwnerLoad = "OwnerLoad";
inline constexpr const char* kOnBattery = "OnBattery";
inline constexpr const char* kMemoryAvailable = "MemoryAvailable";
inline constexpr const char* kMemoryPressure = "MemoryPressure";
inline constexpr const char* kMemoryShort = "MemoryShort";

}  // namespace sheaf::agent
