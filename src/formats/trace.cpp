#include "formats/trace.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <memory>

#include "base/posix.h"
#include "base/size.h"
#include "base/text.h"
#include "formats/sacct.h"
#include "formats/swf.h"
#include "formats/text_file.h"

namespace sheaf {
namespace {

constexpr std::int64_t kMostJobs = 20'000'000;
constexpr std::size_t kLongestLine = 64 * kKiB;
constexpr std::size_t kMostTitleLines = 10;

// Settles the format by the first line that belongs to one, and passes over a title above that.
class TraceReader {
 public:
  TraceReader(Trace& trace, std::string name) : trace_(trace), name_(std::move(name)) {}

  Result<void> read(std::string_view line) {
    if (++number_ == 1 && line.starts_with(kByteOrderMark))
      line.remove_prefix(kByteOrderMark.size());
    line = trim(line);
    if (line.empty()) return {};
    if (!format_ && is_sacct_header(line)) format_ = sacct_format(trace_);
    if (!format_ && is_swf_line(line)) format_ = swf_format(trace_);
    if (!format_) return ++title_lines_ <= kMostTitleLines ? Result<void>() : unknown_format();
    if (std::ssize(trace_.jobs) > kMostJobs) {
      return invalid(fmt::format("{} has more than {} jobs", name_, kMostJobs));
    }
    return format_->read(line, number_).map_error([&](Error error) {
      return located(fmt::format("{}:{}", name_, number_), std::move(error));
    });
  }

  Result<void> finish() {
    if (!format_) return title_lines_ == 0 ? invalid(name_ + " is empty") : unknown_format();
    format_->finish();
    return {};
  }

  [[nodiscard]] std::uint64_t lines() const { return number_; }

 private:
  [[nodiscard]] tl::unexpected<Error> unknown_format() const {
    return invalid(
        name_ + ":1: this is neither Standard Workload Format nor the output of sacct -P",
        std::string(kSacctHint));
  }

  Trace& trace_;
  std::string name_;
  std::unique_ptr<TraceFormat> format_;
  std::uint64_t number_ = 0;
  std::size_t title_lines_ = 0;
};

Result<void> read_lines(gzFile file, const std::string& name, TraceReader& reader) {
  std::string text;
  bool old_mac = false;  // Its lines end in \r alone.
  std::string block(kLongestLine, '\0');
  for (int got = 0; (got = gzread(file, block.data(), kLongestLine)) > 0;) {
    text.append(block, 0, static_cast<std::size_t>(got));
    if (text.find('\0') != std::string::npos) {
      return invalid(name + " is not plain text", "save it as UTF-8, which gzip may compress");
    }
    if (reader.lines() == 0 && text.find('\n') == std::string::npos)
      old_mac = text.find('\r') < text.size() - 1;
    if (old_mac) std::ranges::replace(text, '\r', '\n');
    std::string_view rest = text;
    for (auto end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
      SHEAF_TRY(reader.read(rest.substr(0, end)));
      rest.remove_prefix(end + 1);
    }
    text.erase(0, text.size() - rest.size());
    if (text.size() > kLongestLine) {
      return invalid(fmt::format("{}:{}: the line is longer than {}", name, reader.lines() + 1,
                                 bytes_in_words(kLongestLine)));
    }
  }
  int problem = Z_OK;
  gzerror(file, &problem);
  if (problem == Z_ERRNO) return os_error("cannot read " + name);
  if (problem != Z_OK) {
    return invalid(fmt::format("{} is damaged or cut short after line {}", name, reader.lines()));
  }
  return reader.read(text);
}

}  // namespace

void note_skipped(std::vector<Skipped>& all, std::string_view cause, std::string_view which) {
  const auto known = std::ranges::find(all, cause, &Skipped::cause);
  ++(known != all.end() ? *known
                        : all.emplace_back(Skipped{std::string(cause), 0, std::string(which)}))
        .jobs;
}

void Trace::add(PastJob job) {
  const Terms& terms = job.terms;
  const auto key = std::tie(job.user, terms.request, terms.name, terms.queue, terms.account,
                            terms.groups, terms.routed, terms.requeue);
  auto known = kind_numbers_.find(key);
  if (known == kind_numbers_.end()) {
    known = kind_numbers_.emplace(key, kinds.size()).first;
    kinds.push_back({{.name = std::move(job.user), .uid = job.uid}, std::move(job.terms)});
  }
  jobs.push_back({job.number, job.submit_time, job.run_time, known->second});
}

std::string Trace::place(std::uint64_t number) const {
  return fmt::format("{} {}", numbering, number);
}

Result<Trace> read_trace(const std::string& path, std::optional<int> cpus) {
  const std::string name = path == "-" ? "stdin" : printable(path);
  Fd fd = path == "-" ? Fd(dup(STDIN_FILENO)) : SHEAF_TRY(open_file(path, O_RDONLY));
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzdopen(fd.release(), "r"), gzclose);
  if (!file) return os_error("cannot read " + name);
  Trace trace;
  trace.cpus = cpus;
  TraceReader reader(trace, name);
  SHEAF_TRY(read_lines(file.get(), name, reader));
  SHEAF_TRY(reader.finish());
  return trace;
}

}  // namespace sheaf
