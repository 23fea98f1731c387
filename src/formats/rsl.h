// rsl.h: the syntax of the Resource Specification Language, in which xRSL descriptions are written.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/text_file.h"

namespace sheaf::rsl {

// A word, or a list of words in brackets.
struct Value {
  std::vector<std::string> words;
  bool is_list = false;
};

// (name = value value ...)
struct Relation {
  std::string name;  // As it was written.
  std::string operation;
  std::vector<Value> values;
  std::size_t line = 0;
};

// By its content. No shell script begins as one does.
[[nodiscard]] bool is_description(std::string_view text);

// The relations of the file's one job, with $(NAME) and # worked out, and without rsl_substitution
// itself. Alternatives and several jobs are refused. Errors name their line.
[[nodiscard]] Result<std::vector<Relation>> parse(const TextFile& file);

}  // namespace sheaf::rsl
