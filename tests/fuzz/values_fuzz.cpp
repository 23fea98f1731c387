// The values of options: times, sizes, lists of nodes and tasks, ids, patterns, addresses, tokens.

#include "base/node_names.h"
#include "base/size.h"
#include "base/text.h"
#include "formats/calendar.h"
#include "formats/destinations.h"
#include "formats/expressions.h"
#include "formats/occasions.h"
#include "formats/opening_hours.h"
#include "formats/periods.h"
#include "formats/token.h"
#include "formats/values.h"
#include "fuzz.h"
#include "model/container.h"
#include "model/index_set.h"
#include "model/patterns.h"

namespace sheaf {
namespace {

// Whatever is accepted may be stored, and must then be read again.
void instant(const Result<Instant>& time) {
  if (accepted(time)) must(certain(parse_rfc3339(to_rfc3339(*time))) == *time);
}

void times(std::string_view text) {
  instant(parse_rfc3339(text));
  for (const auto read : {parse_packed_time, parse_colon_time, parse_last_day})
    instant(read(text, kNow));
  accepted(parse_period(text, kNow));
  accepted(parse_time_limit(text));
  accepted(repeats_of(kNow, text, Instant::max(), 2));
  if (const auto length = parse_duration(text); accepted(length))
    must(*length - certain(parse_duration(in_words(*length))) < Seconds{1});
  int end = -1;
  for (const Window& window : parse_windows({std::string(text)}).value_or(std::vector<Window>())) {
    must(end < window.from && window.from < window.until && window.until <= 7 * 24 * 60);
    end = window.until;
  }
}

void amounts(std::string_view text) {
  if (const auto bytes = parse_bytes(text, kMiB); accepted(bytes)) must(*bytes >= 0);
  accepted(parse_gpus(text));
  accepted(parse_licences(text));
  accepted(parse_foreign_id(text));
  if (const auto id = TaskRef::parse(text); accepted(id)) must(TaskRef::parse(id->text()) == *id);
  if (const auto tasks = IndexSet::parse(text); accepted(tasks))
    must(certain(IndexSet::parse(tasks->text())) == *tasks);
}

void names(std::string_view text) {
  accepted(parse_node_list(text));
  accepted(check_mail_address(text, std::vector<std::string>{"example.org"}));
  accepted(check_webhook(text, {"https://example.org"}));
  accepted(check_url(text));
  accepted(check_image(std::string(text), true));
  std::ignore = feature_condition(text);
  std::ignore = comma_list(text);

  const std::vector<std::string> columns{"a", "file"};
  const PatternFacts facts{.name = "name", .columns = columns, .row = columns};
  std::ignore = fill_pattern(text, facts);
  must(fill_pattern(literal_pattern(text), facts) == text);
  must(tidy_path(tidy_path(text)) == tidy_path(text));
  must(printable(printable(text)) == printable(text));
}

void tokens(std::string_view text) {
  accepted(Token::parse(text));
  // No mutation gets past the checksum.
  Token token{.authority = std::string(64, 'a'), .secret = std::string(32, '0')};
  for (const std::string_view word : words_in(text, " ")) token.addresses.emplace_back(word);
  if (!token.addresses.empty()) must(Token::parse(token.text()) == token);
}

}  // namespace

void fuzz(std::string_view input) {
  for (const auto read : {times, amounts, names, tokens}) read(input);
}

}  // namespace sheaf
