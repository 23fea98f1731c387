// named_value.h: a name with a piece of text: a sweep's value, or an attribute's expression.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <string>

namespace sheaf {

struct NamedValue {
  std::string name;
  std::string value;
  auto operator<=>(const NamedValue&) const = default;
};
BOOST_DESCRIBE_STRUCT(NamedValue, (), (name, value))

// So many of a counted resource, such as a licence.
struct NamedCount {
  std::string name;
  std::int64_t count = 0;
  auto operator<=>(const NamedCount&) const = default;
};
BOOST_DESCRIBE_STRUCT(NamedCount, (), (name, count))

// A benchmark's result. Twice the score is twice as fast.
struct Score {
  std::string name;  // In lower case.
  double score = 0;
  auto operator<=>(const Score&) const = default;
};
BOOST_DESCRIBE_STRUCT(Score, (), (name, score))

}  // namespace sheaf
