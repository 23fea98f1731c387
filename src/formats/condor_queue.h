// condor_queue.h: reads `queue [COUNT] [VARIABLES] [in|from|matching [SLICE] ITEMS]`.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "formats/condor_macros.h"

namespace sheaf::condor {

struct Item {
  std::int64_t index = 0;           // In the whole list, before any slice.
  std::vector<std::string> values;  // One for each variable.
};

struct QueueStatement {
  std::int64_t count = 1;  // Of jobs for each item.
  std::vector<std::string> variables;
  std::vector<Item> items;  // Without a list, one that has no values.
};

// `statement` is what follows the word. `more` gives the lines of a list that it leaves open.
using MoreLines = std::function<Result<std::vector<std::string>>()>;
[[nodiscard]] Result<QueueStatement> read_queue(std::string_view statement, const MoreLines& more,
                                                Macros& macros, const Wishes& wishes);

}  // namespace sheaf::condor
