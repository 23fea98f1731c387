#include "base/size.h"

#include <fmt/core.h>

#include <cmath>

#include "base/text.h"

namespace sheaf {
namespace {

constexpr std::string_view kPrefixes = "KMGTP";
constexpr double kLargest = 0x1p60;

std::optional<std::int64_t> unit_bytes(const std::string& unit, std::int64_t bare_unit) {
  if (unit.empty()) return bare_unit;
  if (unit == "B") return 1;
  const std::size_t power = kPrefixes.find(unit[0]);
  const std::string_view tail = std::string_view(unit).substr(1);
  if (power == std::string_view::npos || !(tail.empty() || tail == "B" || tail == "IB")) {
    return std::nullopt;
  }
  return kKiB << (10 * power);
}

}  // namespace

Result<std::int64_t> parse_bytes(std::string_view text, std::int64_t bare_unit) {
  std::string_view rest = trim(text);
  const auto amount = take_decimal(rest);
  const auto unit = unit_bytes(upper(trim(rest)), bare_unit);
  if (!amount || !unit) {
    return invalid(fmt::format("{} is not a size", in_quotes(text)), "write it like 512M or 1.5G");
  }
  const double bytes = std::ceil(*amount * static_cast<double>(*unit));
  if (bytes > kLargest) return invalid(fmt::format("{} is too large a size", in_quotes(text)));
  return static_cast<std::int64_t>(bytes);
}

std::string bytes_in_words(std::int64_t bytes) {
  if (bytes < kKiB) return fmt::format("{} B", bytes);
  double amount = static_cast<double>(bytes) / kKiB;
  std::size_t power = 0;
  for (; amount >= kKiB && power + 1 < kPrefixes.size(); ++power) amount /= kKiB;
  return fmt::format("{:g} {}iB", std::round(amount * 10) / 10, kPrefixes[power]);
}

}  // namespace sheaf
