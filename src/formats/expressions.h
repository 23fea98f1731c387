// expressions.h: ClassAd expressions as options and files give them. They are kept as text.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/named_value.h"

namespace sheaf {

// The text without the space round it, if it is an expression or empty.
[[nodiscard]] Result<std::string> checked_expression(std::string_view text);

// "(a) && (b)", or one of them if the other is empty.
[[nodiscard]] std::string combined(std::string_view left, std::string_view operation,
                                   std::string_view right);

// For features joined by & and |, such as "avx2&(a100|v100)": the condition that a node has those
// attributes set to true. Empty for any other text.
[[nodiscard]] std::optional<std::string> feature_condition(std::string_view features);

// "xeon-6248" is the attribute xeon_6248, and "2080ti" is _2080ti. The feature must not be empty.
[[nodiscard]] std::optional<std::string> attribute_for(std::string_view feature);

// For a name that `uname -m` gives.
[[nodiscard]] std::string architecture_condition(std::string_view machine);

// Says whether it has replaced one of that name, in any letter case.
bool set_attribute(std::vector<NamedValue>& attributes, NamedValue attribute);

}  // namespace sheaf
