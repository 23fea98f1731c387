#include "base/node_names.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace sheaf {
namespace {

constexpr std::size_t kMostNodes = 10'000;
constexpr std::size_t kLongestName = 255;

tl::unexpected<Error> too_long() {
  return invalid(fmt::format("a node's name is longer than the limit of {} bytes", kLongestName));
}

// Each of `stems` followed by each number of "01-03,7".
Result<std::vector<std::string>> numbered(const std::vector<std::string>& stems,
                                          std::string_view ranges) {
  std::vector<std::string> nodes;
  for (const std::string_view range : split(ranges, ',')) {
    const auto ends = split(range, '-');
    const auto first = parse_integer<std::uint32_t>(ends.front());
    const auto last = parse_integer<std::uint32_t>(ends.back());
    if (!first || !last || *first > *last || ends.size() > 2) {
      return invalid(fmt::format("{} is not a range of nodes", in_quotes(range)),
                     "write it like c[01-04,9]");
    }
    if (stems.front().size() + ends.front().size() > kLongestName) return too_long();
    for (std::uint64_t number = *first; number <= *last && nodes.size() <= kMostNodes; ++number) {
      for (const std::string& stem : stems) {
        nodes.push_back(fmt::format("{}{:0{}}", stem, number, ends.front().size()));
      }
    }
  }
  return nodes;
}

}  // namespace

Result<std::vector<std::string>> parse_node_list(std::string_view text) {
  if (text.find('/') != std::string_view::npos) {
    return invalid("a file of node names is not supported", "list the nodes, like c[01-04,9]");
  }
  std::vector<std::string> nodes;
  std::vector<std::string> stems{""};
  for (std::size_t at = 0; at <= text.size(); ++at) {
    const char c = at < text.size() ? text[at] : ',';
    if (c == ',' || c == ' ') {
      if (!stems.front().empty()) nodes.insert(nodes.end(), stems.begin(), stems.end());
      stems = {""};
    } else if (c == '[') {
      const std::size_t end = text.find(']', at);
      if (end == std::string_view::npos) return invalid(in_quotes(text) + " lacks a ]");
      auto longer = SHEAF_TRY(numbered(stems, text.substr(at + 1, end - at - 1)));
      stems = std::move(longer);
      at = end;
    } else {
      if (stems.front().size() >= kLongestName) return too_long();
      for (std::string& stem : stems) stem += c;
    }
    if (std::max(nodes.size(), stems.size()) > kMostNodes) {
      return invalid(fmt::format("the list has more than the limit of {} nodes", kMostNodes));
    }
  }
  return nodes;
}

bool is_node_name(std::string_view text) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' || c == '_' || c == '.' ||
           c == '@';
  };
  return !text.empty() && text.size() <= kLongestName && text.front() != '.' &&
         std::ranges::all_of(text, is_plain);
}

bool is_numeric_address(const std::string& text) {
  in6_addr room{};
  return text.find('\0') == std::string::npos && (inet_pton(AF_INET, text.c_str(), &room) == 1 ||
                                                  inet_pton(AF_INET6, text.c_str(), &room) == 1);
}

}  // namespace sheaf
