// limits.h: the largest submission that a site takes. docs/limits.md lists these for users.
#pragma once

#include <cstdint>

#include "base/size.h"
#include "base/time.h"

namespace sheaf {

inline constexpr std::int64_t kMaxScriptBytes = 4 * kMiB;
// The kernel gives a new program 2 MiB for these two together, and 128 KiB for any one string.
inline constexpr std::int64_t kMaxEnvironmentBytes = 1 * kMiB;
inline constexpr std::int64_t kMaxCommandBytes = 512 * kKiB;
inline constexpr std::int64_t kMaxWordBytes = 127 * kKiB;
inline constexpr std::int64_t kMaxNameBytes = 1024;

inline constexpr std::int64_t kMaxTasks = 4'000'000;
inline constexpr std::uint32_t kMaxTaskIndex = 2'000'000'000;
inline constexpr std::int64_t kMaxSweepBytes = 16 * kMiB;
inline constexpr std::int64_t kMaxSweepRows = 100'000;

inline constexpr std::int64_t kMaxDependencies = 10'000;
inline constexpr std::int64_t kMaxLicenceKinds = 64;
inline constexpr int kMaxRetries = 1000;
inline constexpr int kMaxCount = 1'000'000;  // Of nodes, CPUs or GPUs in one request.
inline constexpr std::int64_t kMaxMib = std::int64_t{1} << 40;
inline constexpr Seconds kMaxTime = std::chrono::years{100};

// False for NaN too.
[[nodiscard]] constexpr bool is_score(double score) { return score >= 1e-15 && score <= 1e15; }

}  // namespace sheaf
