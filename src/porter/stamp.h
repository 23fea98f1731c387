// stamp.h: tells whether a job has changed a file, without reading it.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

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

// Of the ordinary files at the top of the folder, or `deep` in it, sorted. Passes over hidden
// names.
[[nodiscard]] std::vector<Stamp> stamps_in(int folder, bool deep);

// Files get their times from a clock that ticks every few milliseconds. Returns once a change to
// this one would show.
void let_age(const Stamp& stamp);

}  // namespace sheaf::porter
