// named_value.h: a name with a piece of text: a sweep's value, or an attribute's expression.
#pragma once

#include <boost/describe.hpp>
#include <string>

namespace sheaf {

struct NamedValue {
  std::string name;
  std::string value;
  auto operator<=>(const NamedValue&) const = default;
};
BOOST_DESCRIBE_STRUCT(NamedValue, (), (name, value))

}  // namespace sheaf
