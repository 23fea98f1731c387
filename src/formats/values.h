// values.h: the kinds of value that options take in more than one dialect or command.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "base/text.h"
#include "base/time.h"
#include "model/request.h"
#include "model/task_ref.h"

namespace sheaf {

// Splits at commas outside quotes, and drops the quotes and empty items.
[[nodiscard]] std::vector<std::string> comma_list(std::string_view text);

[[nodiscard]] Result<int> parse_count(std::string_view text);  // From 1.
[[nodiscard]] Result<int> parse_count_or_zero(std::string_view text);
[[nodiscard]] Result<int> parse_throttle(std::string_view text);
[[nodiscard]] Result<int> parse_retries(std::string_view text);
[[nodiscard]] Result<bool> parse_yes_or_no(std::string_view text);

// "USR1", "SIGusr1" or "10".
[[nodiscard]] Result<int> parse_signal(std::string_view text);

// Empty for no limit.
using TimeLimit = std::optional<Seconds>;
[[nodiscard]] TimeLimit unless_zero(Seconds limit);

// Numbers between colons, the last counting in `last_unit` (a second or a minute) and those before
// it in the next larger units, up to days. Empty if malformed.
[[nodiscard]] std::optional<Seconds> parse_clock(std::string_view text, Seconds last_unit);

// Slurm's spellings, rounded up to minutes as Slurm does, or an exact one with units.
[[nodiscard]] Result<TimeLimit> parse_time_limit(std::string_view text);

struct Gpus {
  int count = 0;
  std::string type;
  int permille = kWholeGpu;
};
// "2", "a100:2", "a100" or "0.25".
[[nodiscard]] Result<Gpus> parse_gpus(std::string_view text);

// "matlab:2,ansys", in order and in lower case.
[[nodiscard]] Result<std::vector<NamedCount>> parse_licences(std::string_view text);

// An id as PBS, LSF or Grid Engine write it: "12", "12.server", "12[]", "12[3].server".
[[nodiscard]] Result<TaskRef> parse_foreign_id(std::string_view text);

}  // namespace sheaf
