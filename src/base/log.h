// log.h: lines for the administrator, on stderr, which is a daemon's log file.
#pragma once

#include <fmt/core.h>

#include <string_view>
#include <utility>

namespace sheaf::log {

// One write, so that the lines of threads and processes that share the file never mix.
void line(std::string_view level, std::string_view message);

template <class... Values>
void info(fmt::format_string<Values...> format, Values&&... values) {
  line("info", fmt::format(format, std::forward<Values>(values)...));
}

template <class... Values>
void warn(fmt::format_string<Values...> format, Values&&... values) {
  line("warning", fmt::format(format, std::forward<Values>(values)...));
}

template <class... Values>
void error(fmt::format_string<Values...> format, Values&&... values) {
  line("error", fmt::format(format, std::forward<Values>(values)...));
}

}  // namespace sheaf::log
