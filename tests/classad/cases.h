// cases.h: expressions to test with, written and generated, and their values here.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "classad/evaluate.h"

namespace sheaf::classad {

inline constexpr Instant test_time{Seconds(1'799'053'200)};  // 2027-01-04T09:00:00Z

struct Case {
  std::string expression;
  std::string my = "[]";
  std::string target = "[]";
};

struct WrittenCase {
  Case asked;
  std::string ours;
  std::string theirs;  // The same, but for a deliberate difference.
};

// From corpus.txt.
[[nodiscard]] std::vector<WrittenCase> written_cases();
// From grammar.txt. The same seed gives the same cases.
[[nodiscard]] std::vector<Case> generated_cases(std::uint32_t seed, int count);

// These fail the test if the text does not parse.
[[nodiscard]] Expr expr_of(std::string_view text);
[[nodiscard]] Ad ad_of(std::string_view text);

// The printed value, or "syntax error".
[[nodiscard]] std::string answer(const Case& asked, Budget budget = {});

// A file in the folder of these tests.
[[nodiscard]] std::string test_file(std::string_view name);

}  // namespace sheaf::classad
