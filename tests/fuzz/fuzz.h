// fuzz.h: what the libFuzzer targets share. Each defines fuzz(), and tests/long/fuzz.sh runs them.
#pragma once

#include <source_location>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/time.h"

namespace sheaf {

inline constexpr Instant kNow = std::chrono::sys_days{std::chrono::year{2027} / 1 / 4};

void fuzz(std::string_view input);

// Aborts, which makes libFuzzer keep the input.
void must(bool holds, std::string_view detail = {},
          std::source_location where = std::source_location::current());

// Whether it has a value. A refusal must say why.
template <class T>
bool accepted(const Result<T>& result,
              std::source_location where = std::source_location::current()) {
  must(result || !result.error().message.empty(), "a refusal has no message", where);
  return result.has_value();
}

template <class T>
T certain(Result<T> result, std::source_location where = std::source_location::current()) {
  if (!result) must(false, result.error().message, where);
  return detail::unwrap(std::move(result));
}

// A script can name any file, so the folder `root` becomes the root of all absolute paths, and
// standard input is emptied. Relative paths, which only libFuzzer uses, mean what they did.
void confine();

// Needs confine().
void write_file(const std::string& path, std::string_view text);

}  // namespace sheaf
