// stamp.h: tells whether a job has changed a file, without reading it.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/luggage.h"

namespace sheaf::porter {

struct Stamp {
  std::string path;
  std::uint64_t inode = 0;
  std::int64_t size_bytes = 0;
  std::int64_t changed_ns = 0;  // Unlike the time of modification, no job can set it.
  auto operator<=>(const Stamp&) const = default;
};
BOOST_DESCRIBE_STRUCT(Stamp, (), (path, inode, size_bytes, changed_ns))

// Empty unless it is an ordinary file that is reached through no link.
[[nodiscard]] std::optional<Stamp> stamp_of(int folder, const std::string& path);

enum class Reach : std::uint8_t {
  top,         // Ordinary files whose names are not hidden.
  deep,        // The same, in folders too.
  everything,  // Hidden ones as well, and links and empty folders.
};

[[nodiscard]] inline Reach reach_of_new_files(const Luggage& luggage) {
  return luggage.new_files_in_folders ? Reach::deep : Reach::top;
}

// Sorted.
[[nodiscard]] std::vector<Stamp> stamps_in(int folder, Reach reach);

// Files get their times from a clock that ticks every few milliseconds. Returns once a change to
// this one would show.
void let_age(const Stamp& stamp);

}  // namespace sheaf::porter
