#include "formats/condor_file.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "formats/condor_queue.h"
#include "formats/rulebook.h"
#include "formats/values.h"
#include "model/limits.h"

namespace sheaf::condor {
namespace {

constexpr int kMostIncludes = 100;
// For `if version >= 8.1`: the release whose meanings these are.
constexpr std::string_view kVersion = "23.9.6";

// A statement's first word in lower case, and the rest. An assignment has no such word.
std::pair<std::string, std::string_view> keyword_of(std::string_view line) {
  const std::size_t end = std::min(line.find_first_of(" \t=:"), line.size());
  const std::string_view rest = trim(line.substr(end));
  const bool assigns = rest.starts_with('=') || rest.starts_with("@=");
  return {assigns ? "" : lower(line.substr(0, end)), rest};
}

class Lines {
 public:
  explicit Lines(const TextFile& file) : file_(file), lines_(split(file.text, '\n')) {}

  [[nodiscard]] std::string place() const { return file_.place(first_); }

  // The next statement, with the lines that its backslashes add. Empty at the end.
  std::string next() {
    std::string text;
    while (at_ < lines_.size()) {
      const std::string_view line = trim(lines_[at_++]);
      if (line.starts_with('#') || (line.empty() && text.empty())) continue;
      if (text.empty()) first_ = at_;
      text += line;
      if (!line.ends_with('\\')) break;
      text.pop_back();
    }
    return text;
  }

  // The lines before the next that starts with `mark`.
  Result<std::vector<std::string>> until(std::string_view mark) {
    std::vector<std::string> lines;
    while (at_ < lines_.size()) {
      const std::string_view line = trim(lines_[at_++]);
      if (line.starts_with(mark)) return lines;
      lines.emplace_back(line);
    }
    return invalid(fmt::format("no later line starts with the closing {}", in_quotes(mark)));
  }

 private:
  const TextFile& file_;
  std::vector<std::string_view> lines_;
  std::size_t at_ = 0;
  std::size_t first_ = 1;
};

// Where an `if` stands.
enum class Branch : std::uint8_t { taken, still_to_come, past };

class Reader {
 public:
  Reader(Macros& macros, Wishes& wishes, const std::function<Result<void>()>& take_job)
      : macros_(macros), wishes_(wishes), take_job_(take_job) {}

  Result<void> read(const TextFile& file) {
    Lines lines(file);
    std::vector<std::pair<Branch, std::string>> open;
    for (std::string line; !(line = lines.next()).empty();) {
      const std::string place = wishes_.where = lines.place();
      const auto at_line = [&](Error error) { return located(place, std::move(error)); };
      const auto [keyword, rest] = keyword_of(line);
      if (is_one_of(keyword, "if elif else endif")) {
        SHEAF_TRY(branch(keyword, rest, open).map_error(at_line));
      } else if (!open.empty() && open.back().first != Branch::taken) {
        continue;
      } else if (keyword == "queue") {
        const auto more = [&] { return lines.until(")"); };
        const QueueStatement queue =
            SHEAF_TRY(read_queue(rest, more, macros_, wishes_).map_error(at_line));
        SHEAF_TRY(run(queue, place));
      } else if (keyword == "include") {
        const auto included = SHEAF_TRY(include(rest).map_error(at_line));
        if (included) SHEAF_TRY(read(*included));
      } else {
        SHEAF_TRY(assign(line, lines).map_error(at_line));
      }
    }
    if (!open.empty()) return invalid(open.back().second + ": this if has no endif");
    return {};
  }

  [[nodiscard]] Result<void> conclude(const TextFile& file) const {
    if (last_queue_.empty()) {
      return invalid(file.name + " has no queue statement", "end it with a line that says queue");
    }
    if (jobs_ == 0) return invalid(last_queue_ + ": this queues no job");
    if (!unqueued_.empty()) {
      wishes_.warnings.push_back(unqueued_ +
                                 ": what follows the last queue statement has no effect");
    }
    return {};
  }

 private:
  Result<void> assign(std::string_view line, Lines& lines) {
    auto [left, value] = cut(line, '=');
    const bool is_block = left.ends_with('@');
    const std::string_view written = trim(left.substr(0, left.size() - (is_block ? 1 : 0)));
    const std::string name =
        written.starts_with('+') ? fmt::format("MY.{}", written.substr(1)) : std::string(written);
    if (left == line || !is_macro_name(name)) {
      return invalid(in_quotes(line) + " is neither NAME = value nor a queue statement");
    }
    if (unqueued_.empty()) unqueued_ = wishes_.where;
    if (!is_block) return macros_.define(name, trim(value), wishes_.where);
    const auto block = SHEAF_TRY(lines.until(fmt::format("@{}", trim(value))));
    return macros_.define(name, join(block, "\n"), wishes_.where);
  }

  Result<bool> holds(std::string_view condition) {
    if (const std::size_t end =
            std::min(condition.find_first_not_of("! \t\r\f\v"), condition.size());
        end > 0) {
      const bool negated = std::ranges::count(condition.substr(0, end), '!') % 2 == 1;
      return holds(condition.substr(end)).map([&](bool truth) { return truth != negated; });
    }
    const std::string text = SHEAF_TRY(macros_.expand(condition));
    const auto [keyword, rest] = keyword_of(trim(text));
    if (keyword == "defined") {
      const Macro* macro = macros_.find(rest);
      return condition.find('$') != std::string_view::npos
                 ? !rest.empty()
                 : macro != nullptr && !macro->text.empty();
    }
    if (const auto truth = parse_yes_or_no(trim(text))) return *truth;
    std::string expression = text;
    if (lower(text).starts_with("version")) {
      const std::string_view wanted =
          rest.substr(std::min(rest.find_first_of(kDigits), rest.size()));
      const std::string ours(kVersion.substr(0, kVersion.find('.', wanted.size())));
      expression = fmt::format("{} {} 0", strverscmp(ours.c_str(), std::string(wanted).c_str()),
                               rest.substr(0, rest.size() - wanted.size()));
    }
    const classad::Value value = macros_.evaluate(expression).value_or(classad::Value());
    if (value.as_number()) return value.is_true();
    return invalid(in_quotes(text) + " is neither true nor false");
  }

  Result<void> branch(const std::string& keyword, std::string_view condition,
                      std::vector<std::pair<Branch, std::string>>& open) {
    if (keyword == "if") {
      const bool reached = open.empty() || open.back().first == Branch::taken;
      open.emplace_back(reached ? Branch::still_to_come : Branch::past, wishes_.where);
    }
    if (open.empty()) return invalid(fmt::format("this {} has no if", keyword));
    const bool tests = keyword.ends_with("if") && keyword != "endif";
    if (!tests && !condition.empty()) return invalid(in_quotes(condition) + " follows " + keyword);
    Branch& state = open.back().first;
    if (keyword == "endif") {
      open.pop_back();
    } else if (state != Branch::still_to_come) {
      state = Branch::past;
    } else if (const bool taken = SHEAF_TRY(tests ? holds(condition) : true); taken) {
      state = Branch::taken;
    }
    return {};
  }

  // "include : file" or "include ifexist : file"
  Result<std::optional<TextFile>> include(std::string_view rest) {
    const auto [option, written] = cut(rest, ':');
    const bool optional = lower(trim(option)) == "ifexist";
    if (rest.ends_with('|') || (!optional && !option.empty())) {
      return unsupported("including a command's output", "save it in a file, and include that");
    }
    if (++includes_ > kMostIncludes) return invalid("the files include each other without end");
    const std::string path = SHEAF_TRY(macros_.expand(trim(written)));
    if (optional && access(path_from(wishes_.base, path).c_str(), F_OK) != 0) return std::nullopt;
    return read_text_file(path, wishes_.base, "submit file", kMaxScriptBytes);
  }

  Result<void> run(const QueueStatement& queue, const std::string& place) {
    last_queue_ = place;
    unqueued_.clear();
    if (jobs_ + queue.count * std::ssize(queue.items) > kMaxSweepRows) {
      return invalid(
          fmt::format("{}: the file queues more than the limit of {} jobs", place, kMaxSweepRows),
          "split it into several files");
    }
    // A variable hides a macro of its name only for this statement's jobs.
    std::vector<Macro> hidden;
    for (const std::string& name : queue.variables) {
      if (const Macro* macro = macros_.find(name)) hidden.push_back(*macro);
    }
    for (const auto& [index, values] : queue.items) {
      for (std::size_t at = 0; at < values.size(); ++at) {
        macros_.set(queue.variables[at], values[at], place);
      }
      for (const char* name : {"ItemIndex", "Row"}) macros_.set(name, std::to_string(index));
      for (std::int64_t step = 0; step < queue.count; ++step, ++jobs_) {
        macros_.set("Step", std::to_string(step));
        for (const char* name : {"Process", "ProcId"}) macros_.set(name, std::to_string(jobs_));
        SHEAF_TRY(take_job_());
      }
    }
    for (const std::string& name : queue.variables) macros_.forget(name);
    for (const Macro& macro : hidden) macros_.set(macro.name, macro.text, macro.place);
    return {};
  }

  Macros& macros_;
  Wishes& wishes_;
  const std::function<Result<void>()>& take_job_;
  std::int64_t jobs_ = 0;
  int includes_ = 0;
  std::string last_queue_;
  std::string unqueued_;  // The first assignment since.
};

}  // namespace

bool is_submit_file(std::string_view text) {
  if (text.starts_with("#!")) return cut(text, '\n').first.find("condor_submit") != text.npos;
  bool describes = false;
  bool spaced = false;       // To a shell, `executable = x` would be a command.
  bool only_assigns = true;  // To a shell, such a file would do nothing.
  for (const std::string_view whole : split(text, '\n')) {
    const std::string_view line = trim(whole);
    if (line.starts_with('#')) continue;
    if (line.find("<<") != std::string_view::npos) return spaced;
    const auto [keyword, rest] = keyword_of(line);
    if (keyword == "queue" && (describes || lower(rest).starts_with("executable"))) return true;
    const std::string name = lower(cut(line, '=').first);
    const bool is_command =
        keyword.empty() && is_one_of(trim(name), "executable universe arguments");
    describes |= is_command || (keyword == "include" && rest.starts_with(':'));
    spaced |= is_command && trim(name) != name;
    only_assigns &= line.empty() || (name.size() < line.size() && name.find(' ') == name.npos &&
                                     line.find_first_of(";&|`") == line.npos);
  }
  return spaced || (describes && only_assigns);
}

Result<void> read_statements(const TextFile& file, Macros& macros, Wishes& wishes,
                             const std::function<Result<void>()>& take_job) {
  Reader reader(macros, wishes, take_job);
  SHEAF_TRY(reader.read(file));
  return reader.conclude(file);
}

}  // namespace sheaf::condor
