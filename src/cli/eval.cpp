// sheaf eval: tries a ClassAd expression, with no site.

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <cctype>
#include <cmath>

#include "base/posix.h"
#include "classad/evaluate.h"
#include "cli/output.h"

namespace sheaf::cli {
namespace {

namespace json = boost::json;

// What cannot be an option, as in `sheaf eval -7/2`, goes behind a "--".
std::vector<std::string> with_negatives_last(std::span<const std::string> given) {
  std::vector<std::string> words(given.begin(), given.end());
  const auto stays = [](const std::string& word) {
    const bool is_long =
        word.starts_with("--") && std::isalpha(static_cast<unsigned char>(word[2]));
    return !word.starts_with('-') || is_long || word == "-h";
  };
  if (std::ranges::count(words, "--") == 0) {
    words.insert(std::stable_partition(words.begin(), words.end(), stays), "--");
  }
  return words;
}

// A slip that a job would be refused for still has a value, so here it is only a warning.
Result<classad::Expr> read_expression(std::string_view text, const std::string& where) {
  Result<classad::Expr> checked = classad::parse_checked(text);
  if (checked) return checked;
  const auto placed = [&](const Error& error) { return located(where, error); };
  classad::Expr expr = SHEAF_TRY(classad::parse(text).map_error(placed));
  const Error slip = placed(checked.error());
  warn(slip.hint.empty() ? slip.message : slip.message + "; " + slip.hint);
  return expr;
}

Result<classad::Ad> ad_from(const ParsedWords& words, std::string_view option) {
  classad::Ad ad;
  for (const auto& [given, definition] : words.options) {
    if (given != option) continue;
    const std::size_t equals = definition.find('=');
    const std::string_view name = trim(std::string_view(definition).substr(0, equals));
    if (equals == std::string::npos || !classad::is_plain_name(name)) {
      return fail(ErrorCode::usage,
                  fmt::format("--{} takes NAME=EXPR, not {}", option, in_quotes(definition)));
    }
    const std::string where = fmt::format("--{} {}", option, name);
    ad.set(name, SHEAF_TRY(read_expression(definition.substr(equals + 1), where)));
  }
  return ad;
}

// For a value whose members are all constants. Null where JSON has no such value.
json::value as_json(const classad::Value& value) {
  const auto member = [](const classad::Expr& constant) {
    return as_json(classad::evaluate(constant, {}, {}, Instant()));
  };
  if (const bool* truth = value.if_boolean()) return *truth;
  if (const std::int64_t* number = value.if_integer()) return *number;
  if (const double* number = value.if_real(); number && std::isfinite(*number)) return *number;
  if (const std::string* text = value.if_string()) return json::string(*text);
  if (const auto* span = value.if_relative_time()) return span->seconds;
  if (const auto* time = value.if_absolute_time()) {
    return json::string(to_rfc3339(Instant(Seconds(time->seconds))));
  }
  if (const auto* items = value.if_list()) {
    json::array array;
    for (const classad::Expr& item : *items) array.push_back(member(item));
    return array;
  }
  if (const classad::Ad* ad = value.if_ad()) {
    json::object object;
    for (const auto& [name, expr] : ad->attributes()) object[name] = member(expr);
    return object;
  }
  return nullptr;
}

Result<Exit> eval(const ParsedWords& words) {
  if (words.operands.empty()) return fail(ErrorCode::usage, "an expression is missing");
  if (words.operands.size() > 1) {
    return fail(ErrorCode::usage, "unexpected word " + in_quotes(words.operands[1]),
                "put the whole expression in single quotes");
  }
  const classad::Ad my = SHEAF_TRY(ad_from(words, "attr"));
  const classad::Ad target = SHEAF_TRY(ad_from(words, "target"));
  const classad::Expr expr = SHEAF_TRY(read_expression(words.operands[0], "expression"));
  const Instant now = wall_clock();
  const classad::Value value = classad::evaluate(expr, my, target, now);
  if (!words.has("json")) {
    fmt::print("{}\n", value.text());
    return Exit::success;
  }
  json::object record;
  record["type"] = name_of(value.type());
  record["text"] = value.text();
  record["value"] = as_json(classad::evaluate_fully(expr, my, target, now));
  fmt::print("{}\n", as_utf8(json::serialize(record)));
  return Exit::success;
}

}  // namespace

Command eval_command() {
  return {.name = "eval",
          .summary = "print the value of a ClassAd expression",
          .forms = {"[OPTIONS] EXPR"},
          .about =
              "Tries a requirement or a rank, and needs no site. `undefined` and `error` are "
              "values too.\n\n"
              "  sheaf eval --target Memory=8192 'Memory >= 4 * 1024'",
          .options = {{"attr", 0, "NAME=EXPR", "give MY this attribute; may be repeated"},
                      {"target", 0, "NAME=EXPR", "give TARGET this attribute; may be repeated"}},
          .run = eval,
          .rearrange = with_negatives_last};
}

}  // namespace sheaf::cli
