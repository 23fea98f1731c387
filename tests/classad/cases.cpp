#include "classad/cases.h"

#include <gtest/gtest.h>

#include <fstream>
#include <map>
#include <random>

#include "base/text.h"

namespace sheaf::classad {
namespace {

// Each line that is no comment, cut at the separator.
std::vector<std::vector<std::string>> rows_of(std::string_view file, std::string_view separator) {
  std::vector<std::vector<std::string>> rows;
  std::ifstream stream(test_file(file));
  for (std::string line; std::getline(stream, line);) {
    if (line.empty() || line.starts_with('#')) continue;
    std::vector<std::string>& row = rows.emplace_back();
    for (std::size_t at = 0, end = 0; end != std::string::npos; at = end + separator.size()) {
      end = line.find(separator, at);
      row.emplace_back(trim(line.substr(at, end - at)));
    }
  }
  EXPECT_FALSE(rows.empty()) << "cannot read " << test_file(file);
  return rows;
}

class Generator {
 public:
  explicit Generator(std::uint32_t seed) : dice_(seed) {
    for (const auto& row : rows_of("grammar.txt", " ;; ")) {
      std::vector<std::string>& choices = rules_[row.at(0)];
      choices.insert(choices.end(), row.begin() + 1, row.end());
    }
  }

  // `$name` becomes one of that rule's choices: deep down, one of the rule `name.leaf` if it
  // exists.
  std::string expand(std::string_view text, int room) {
    std::string result;
    for (std::size_t at = 0; (at = text.find('$')) != std::string_view::npos;) {
      const std::size_t end = std::min(text.size(), text.find_first_not_of(kLetters, at + 1));
      std::string rule(text.substr(at + 1, end - at - 1));
      if (rules_.contains(rule + ".leaf") && (room <= 0 || dice_() % 4 == 0)) rule += ".leaf";
      const std::vector<std::string>& choices = rules_.at(rule);
      result += text.substr(0, at);
      result += expand(choices[dice_() % choices.size()], room - 1);
      text.remove_prefix(end);
    }
    return result.append(text);
  }

 private:
  static constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";

  std::mt19937 dice_;
  std::map<std::string, std::vector<std::string>> rules_;
};

}  // namespace

std::vector<WrittenCase> written_cases() {
  std::vector<WrittenCase> cases;
  Case asked;
  for (const auto& row : rows_of("corpus.txt", " ==> ")) {
    if (row[0] == "@my") {
      asked.my = row.at(1);
    } else if (row[0] == "@target") {
      asked.target = row.at(1);
    } else {
      asked.expression = row[0];
      cases.push_back({asked, row.at(1), row.back()});
    }
  }
  return cases;
}

std::vector<Case> generated_cases(std::uint32_t seed, int count) {
  Generator generator(seed);
  std::vector<Case> cases;
  cases.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) {
    cases.push_back({generator.expand("$case", 2 + i % 4), generator.expand("$side", 2),
                     generator.expand("$side", 2)});
  }
  return cases;
}

Expr expr_of(std::string_view text) {
  const Result<Expr> expr = parse(text);
  if (expr) return *expr;
  ADD_FAILURE() << text << ": " << expr.error().message;
  return {};
}

Ad ad_of(std::string_view text) {
  const Value value = evaluate(expr_of(text), {}, {}, test_time);
  if (const Ad* ad = value.if_ad()) return *ad;
  ADD_FAILURE() << text << " is no ad";
  return {};
}

std::string answer(const Case& asked, Budget budget) {
  const Result<Expr> expr = parse(asked.expression);
  if (!expr) return "syntax error";
  return evaluate(*expr, ad_of(asked.my), ad_of(asked.target), test_time, budget).text();
}

std::string test_file(std::string_view name) { return std::string(SHEAF_TESTS "/").append(name); }

}  // namespace sheaf::classad
