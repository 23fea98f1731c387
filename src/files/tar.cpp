#include "files/tar.h"

#include <fmt/core.h>

#include <numeric>

#include "base/size.h"
#include "base/text.h"
#include "files/beneath.h"

namespace sheaf::files {
namespace {

constexpr std::int64_t kBlock = 512;
constexpr std::int64_t kLargestPlainSize = 8 * kGiB - 1;
constexpr std::size_t kNameBytes = 100;

std::string padding_after(std::int64_t size) { return std::string(-size & (kBlock - 1), '\0'); }

std::string header(const Entry& entry, char type) {
  std::string block(kBlock, '\0');
  const auto put = [&](std::size_t at, std::string_view text) {
    block.replace(at, text.size(), text);
  };
  put(0, entry.path.substr(0, kNameBytes));
  put(100, entry.executable || entry.kind != EntryKind::file ? "0000755" : "0000644");
  put(108, "0000000");
  put(116, "0000000");
  put(124, fmt::format("{:011o}", std::min(entry.size_bytes, kLargestPlainSize)));
  put(136,
      fmt::format("{:011o}", std::chrono::floor<Seconds>(wall_clock()).time_since_epoch().count()));
  put(148, "        ");
  block[156] = type;
  put(157, entry.target.substr(0, kNameBytes));
  put(257, {"ustar\00000", 8});
  const auto sum = std::accumulate(block.begin(), block.end(), 0U, [](unsigned so_far, char it) {
    return so_far + static_cast<unsigned char>(it);
  });
  put(148, fmt::format("{:06o}", sum) + '\0');
  return block;
}

// Its length, in front, counts its own digits.
std::string pax_record(std::string_view key, std::string_view value) {
  const std::string rest = fmt::format(" {}={}\n", key, value);
  const std::size_t about = rest.size() + std::to_string(rest.size()).size();
  return std::to_string(rest.size() + std::to_string(about).size()) + rest;
}

// For what the fixed fields cannot hold.
std::string extended_header(const Entry& entry) {
  std::string records;
  if (entry.path.size() > kNameBytes) records += pax_record("path", entry.path);
  if (entry.target.size() > kNameBytes) records += pax_record("linkpath", entry.target);
  if (entry.size_bytes > kLargestPlainSize)
    records += pax_record("size", std::to_string(entry.size_bytes));
  if (records.empty()) return "";
  return header({.path = "pax", .size_bytes = std::ssize(records)}, 'x') + records +
         padding_after(std::ssize(records));
}

}  // namespace

Result<void> pour(const Parcel& parcel, const Entry& file, const Sink& sink) {
  const Fd source = SHEAF_TRY(parcel.open(file));
  if (SHEAF_TRY(read_blocks(source.get(), file.path, 0, file.size_bytes, sink)) < file.size_bytes)
    return os_error("cannot read " + in_quotes(file.path), EIO);
  return {};
}

Result<void> add_to_tar(const Parcel& parcel, const std::string& folder, const Sink& sink) {
  for (const Entry& entry : parcel.tree.entries) {
    const bool is_file = entry.kind == EntryKind::file;
    Entry listed = entry;
    listed.path.insert(0, folder + "/");
    if (!is_file) listed.size_bytes = 0;
    SHEAF_TRY(
        sink(extended_header(listed) + header(listed, is_file                         ? '0'
                                                      : entry.kind == EntryKind::link ? '2'
                                                                                      : '5')));
    if (is_file) SHEAF_TRY(pour(parcel, entry, sink));
    SHEAF_TRY(sink(padding_after(listed.size_bytes)));
  }
  return {};
}

Result<void> end_tar(const Sink& sink) { return sink(std::string(2 * kBlock, '\0')); }

}  // namespace sheaf::files
