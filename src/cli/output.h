// output.h: how the client prints. Data goes to stdout and all else to stderr; colour and chatter
// appear only on a terminal; users' text never reaches a terminal as control characters.
#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "model/views.h"

namespace sheaf::cli {

template <class T>
void print_json(const T& value) {
  fmt::print("{}\n", as_utf8(to_json(value)));
}

// Prints the error, and gives the exit status that goes with it.
Exit report(const Error& error);
void warn(std::string_view message);
// A confirmation or a tip, which a script would not want.
void chat(std::string_view message);
[[nodiscard]] bool is_chatty();

// Columns as wide as their widest cell. The last is not padded.
class Table {
 public:
  explicit Table(std::vector<std::string> headings = {});
  void add(const std::vector<std::string>& cells);
  // Colours the given column by the state names in it.
  void print(std::string_view indent = "", std::optional<std::size_t> state_column = {}) const;

 private:
  std::vector<std::vector<std::string>> rows_;
};

// As strftime does.
[[nodiscard]] std::string format_local(Instant time, const char* format);

// "09:00:05" for today, else "2027-01-04 09:00:05", in the local time zone.
[[nodiscard]] std::string local_time(Instant time);

// "1:02:03" or "2-01:02:03"
[[nodiscard]] std::string stopwatch(Duration duration);

// For an estimate: "40 ms", "3.2 s" or "1:02:03".
[[nodiscard]] std::string roughly(Duration duration);

// "31 completed, 1 failed, 8 running, 60 pending"
[[nodiscard]] std::string in_words(const TaskCounts& counts);

// "job 12 failed: exited with code 3"
[[nodiscard]] std::string headline(const TaskRef& id, State state, std::string_view message);

// At most `length` bytes of it, with "..." if there was more.
[[nodiscard]] std::string shortened(std::string text, std::size_t length);

}  // namespace sheaf::cli
