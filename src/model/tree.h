// tree.h: a set of files named by their content, as they travel between machines.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/index_set.h"

namespace sheaf {

// A SHA-256 in lower-case hexadecimal.
using Digest = std::string;

enum class EntryKind : std::uint8_t { file, folder, link };
BOOST_DESCRIBE_ENUM(EntryKind, file, folder, link)

struct Entry {
  std::string path;  // Relative, without "." or "..".
  EntryKind kind = EntryKind::file;
  std::int64_t size_bytes = 0;
  Digest sha256;
  bool executable = false;
  std::string target;             // Of a link. It stays inside the tree.
  std::optional<IndexSet> tasks;  // The tasks of an array that get it. Empty for all.
  bool operator==(const Entry&) const = default;
};
BOOST_DESCRIBE_STRUCT(Entry, (), (path, kind, size_bytes, sha256, executable, target, tasks))

// Sorted by path. Its JSON is stored like any file, so a tree too is named by a Digest.
struct Tree {
  int version = 1;
  std::vector<Entry> entries;
};
BOOST_DESCRIBE_STRUCT(Tree, (), (version, entries))

}  // namespace sheaf
