// json_parts.h: every value in a document, for those who change one at random.
#pragma once

#include <boost/json/value.hpp>
#include <vector>

namespace sheaf {

inline void collect(boost::json::value& value, std::vector<boost::json::value*>& all) {
  all.push_back(&value);
  if (boost::json::array* items = value.if_array()) {
    for (boost::json::value& item : *items) collect(item, all);
  } else if (boost::json::object* object = value.if_object()) {
    for (auto& entry : *object) collect(entry.value(), all);
  }
}

}  // namespace sheaf
