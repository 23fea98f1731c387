#include "formats/sacct.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/size.h"
#include "base/text.h"
#include "formats/calendar.h"
#include "formats/values.h"
#include "model/limits.h"

namespace sheaf {
namespace {

constexpr std::string_view kSeparators = "|\t;,";
constexpr std::uint32_t kEarliestUnixTime = 100'000'000;

char separator_in(std::string_view header) {
  const auto found = std::ranges::find_if(
      kSeparators, [&](char c) { return header.find(c) != std::string_view::npos; });
  return found == kSeparators.end() ? ' ' : *found;
}

std::vector<std::string> headings_in(std::string_view header) {
  std::vector<std::string> headings;
  for (const std::string_view word : split(header, separator_in(header))) {
    std::string& heading = headings.emplace_back(lower(trim(word)));
    std::erase_if(heading, [](char c) { return c == ' ' || c == '_'; });
  }
  return headings;
}

bool is_unset(std::string_view text) {
  return text.empty() || is_one_of(lower(text), "none unknown unlimited partition_limit invalid");
}

// "[DAYS-][HH:]MM:SS"
std::optional<Seconds> span_in(std::string_view text) {
  const auto [days, clock] = cut(text, '-');
  if (days == text) return parse_clock(text, Seconds{1});
  const auto whole = parse_integer<std::uint16_t>(days);
  const auto rest = parse_clock(clock, Seconds{1});
  return whole && rest ? std::optional(std::chrono::days{*whole} + *rest) : std::nullopt;
}

// "cpu=4,mem=16G,gres/gpu=2"
std::string_view resource_in(std::string_view list, std::string_view name) {
  for (const std::string_view item : split(list, ',')) {
    if (const auto [key, value] = cut(item, '='); key == name) return value;
  }
  return {};
}

class Sacct : public TraceFormat {
 public:
  explicit Sacct(Trace& trace) : trace_(trace) {}

  Result<void> read(std::string_view line, std::uint64_t number) override {
    if (headings_.empty()) return read_header(line);
    if (line.find_first_not_of(kSeparators) == std::string_view::npos) return {};
    if (is_sacct_header(line)) return read_header(line);  // Exports are often joined end to end.
    SHEAF_TRY(split_row(line));
    PastJob job{.number = number, .user = std::string(cell("user uid")), .uid = kAnyUid};
    const char* const cause = SHEAF_TRY(read_job(job));
    cause != nullptr ? note_skipped(trace_.skipped, cause, trace_.place(number))
                     : trace_.add(std::move(job));
    return {};
  }

  void finish() override {
    std::ranges::sort(changes_);
    std::int64_t in_use = 0;
    std::int64_t most = 0;
    for (const auto& [time, cpus] : changes_) {
      in_use += cpus;
      most = std::max(most, in_use);
    }
    if (!trace_.cpus && most > 0) trace_.cpus = std::min<std::int64_t>(most, kMaxCount);
  }

 private:
  Result<void> read_header(std::string_view line) {
    separator_ = separator_in(line);
    if (separator_ == ' ')
      return invalid("the columns are not separated by |", std::string(kSacctHint));
    headings_ = headings_in(line);
    const auto has = [&](std::string_view names) {
      return std::ranges::any_of(headings_, [&](auto& it) { return is_one_of(it, names); });
    };
    const char* const missing = !has("submit eligible") ? "Submit"
                                : !has("elapsed elapsedraw") && !(has("start") && has("end"))
                                    ? "Elapsed"
                                : !has("ncpus alloccpus reqcpus alloctres reqtres") ? "NCPUS"
                                                                                    : nullptr;
    if (missing == nullptr) return {};
    return invalid(fmt::format("there is no column {}", missing), std::string(kSacctHint));
  }

  Result<void> split_row(std::string_view line) {
    cells_ = split(line, separator_);
    // sacct does not escape a separator in a job's name.
    const auto name = std::ranges::find(headings_, "jobname") - headings_.begin();
    if (cells_.size() > headings_.size() && name < std::ssize(headings_) && separator_ == '|') {
      const auto first = cells_.begin() + name;
      const auto last = first + (std::ssize(cells_) - std::ssize(headings_));
      *first = {first->begin(), last->end()};
      cells_.erase(first + 1, last + 1);
    }
    if (separator_ == '\t' && cells_.size() < headings_.size()) cells_.resize(headings_.size());
    if (cells_.size() == headings_.size()) return {};
    return invalid(
        fmt::format("expected {} columns, but there are {}", headings_.size(), cells_.size()));
  }

  // Of the first of these columns that has a value. It leaves that column's name in `heading_`.
  std::string_view cell(std::string_view names) {
    for (const std::string_view name : words_in(names)) {
      const auto at = std::ranges::find(headings_, name);
      heading_ = name;
      if (at == headings_.end()) continue;
      const std::string_view text = trim(cells_[at - headings_.begin()]);
      if (!is_unset(text)) return text;
    }
    return {};
  }

  [[nodiscard]] tl::unexpected<Error> malformed(std::string_view text,
                                                std::string_view kind) const {
    return invalid(
        fmt::format("column {} has {}, which is not {}", heading_, in_quotes(text), kind));
  }

  Result<std::optional<Instant>> instant(std::string_view names) {
    const std::string_view text = cell(names);
    if (text.empty()) return std::nullopt;
    // A smaller number is more likely a spreadsheet's count of days.
    const auto seconds = parse_integer<std::uint32_t>(text).value_or(0);
    if (seconds >= kEarliestUnixTime) return Instant{Seconds{seconds}};
    const auto time = parse_begin(text, Instant{});
    if (time && text.find('-') == std::string_view("YYYY").size()) return *time;
    return malformed(text, "a time such as 2027-01-04T09:00:00");
  }

  // The raw column counts in `unit`.
  Result<std::optional<Seconds>> span(std::string_view name, std::string_view raw_name,
                                      Seconds unit) {
    if (const std::string_view text = cell(name); !text.empty()) {
      if (const auto time = span_in(text)) return std::min(*time, kMaxTime);
      return malformed(text, "a length of time such as 1-02:30:00");
    }
    const std::string_view text = cell(raw_name);
    if (text.empty()) return std::nullopt;
    if (const auto count = parse_integer<std::uint32_t>(text))
      return std::min(*count * unit, kMaxTime);
    return malformed(text, "a number");
  }

  Result<int> count(std::string_view names, std::string_view resource) {
    std::string_view text = cell(names);
    if (text.empty() || text == "0") text = resource_in(cell("alloctres reqtres"), resource);
    if (text.empty()) return 0;
    // sacct shortens 1024 to "1K".
    const auto number = parse_bytes(text, 1);
    if (!number) return malformed(text, "a number");
    return static_cast<int>(std::min<std::int64_t>(*number, kMaxCount));
  }

  Result<void> read_request(Request& request) {
    request.ranks = SHEAF_TRY(count("ncpus alloccpus reqcpus", "cpu"));
    request.nodes =
        std::clamp(SHEAF_TRY(count("nnodes allocnodes", "node")), 1, std::max(request.ranks, 1));
    request.gpus = (SHEAF_TRY(count("", "gres/gpu")) + request.nodes - 1) / request.nodes;
    const std::string_view memory = resource_in(cell("alloctres reqtres"), "mem");
    const std::int64_t mib = to_mib(parse_bytes(memory, kMiB).value_or(0)) / request.nodes;
    if (mib > 0) request.memory_mib = std::min(mib, kMaxMib);
    request.time = SHEAF_TRY(span("timelimit", "timelimitraw", std::chrono::minutes{1}));
    if (request.time == Seconds{}) request.time.reset();
    return {};
  }

  // Gives the cause, if the job is to be skipped.
  Result<const char*> read_job(PastJob& job) {
    if (cell("jobid jobidraw").find('.') != std::string_view::npos) return "a step of a job";
    const auto ready = SHEAF_TRY(instant("eligible submit"));
    const auto start = SHEAF_TRY(instant("start"));
    const auto end = SHEAF_TRY(instant("end"));
    const auto elapsed = SHEAF_TRY(span("elapsed", "elapsedraw", Seconds{1}));
    Request& request = job.terms.request;
    SHEAF_TRY(read_request(request));
    const std::string state = lower(cell("state"));
    const auto has = [&](const char* name) { return std::ranges::count(headings_, name) > 0; };
    if (state == "pending" || (has("start") && !start)) return "never started";
    if (state == "running" || state == "suspended" || (has("end") && !end)) return "still running";
    job.run_time = elapsed ? *elapsed : end.value_or(Instant{}) - start.value_or(Instant{});
    if (!ready) return "no submit time";
    if (job.run_time <= Duration{}) return "no run time";
    if (request.ranks == 0) return "no processors";
    if (request.ranks > trace_.cpus.value_or(kMaxCount)) return "wider than the machine";
    if (start) {
      changes_.emplace_back(*start, request.ranks);
      changes_.emplace_back(*start + job.run_time, -request.ranks);
    }
    job.submit_time = *ready;
    job.run_time = std::min<Duration>(job.run_time, request.time.value_or(kMaxTime));
    job.terms.name = cell("jobname");
    job.terms.queue = cell("partition");
    job.terms.spread = Spread::memory_per_rank;
    for (const char* name : {"group", "account"}) {
      if (const std::string_view group = cell(name); !group.empty())
        job.terms.groups.emplace_back(group);
    }
    return nullptr;
  }

  Trace& trace_;
  char separator_ = '|';
  std::vector<std::string> headings_;
  std::vector<std::string_view> cells_;
  std::string_view heading_;
  std::vector<std::pair<Instant, int>> changes_;  // In the CPUs in use.
};

}  // namespace

bool is_sacct_header(std::string_view line) {
  const std::string lowered = lower(line);
  constexpr std::string_view kKnown =
      "jobid jobidraw jobname user account partition submit eligible start end elapsed elapsedraw "
      "timelimit ncpus alloccpus state";
  const auto is_known = [&](std::string_view word) { return is_one_of(word, kKnown); };
  const std::vector<std::string_view> words = words_in(lowered, "|\t;, ");
  const auto known = static_cast<std::size_t>(std::ranges::count_if(words, is_known));
  // A job may be called "submit", but its row has a digit and a header has none.
  return known >= 2 && !line.starts_with(';') &&
         lowered.find_first_of(kDigits) == std::string::npos;
}

std::unique_ptr<TraceFormat> sacct_format(Trace& trace) { return std::make_unique<Sacct>(trace); }

}  // namespace sheaf
