// words.h: lists of words, as commands and environments are.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sheaf::keeper {

using Words = std::vector<std::string>;

inline void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

// Of NAME=value.
[[nodiscard]] inline std::string_view name_in(std::string_view assignment) {
  return assignment.substr(0, assignment.find('='));
}

}  // namespace sheaf::keeper
