#include "agent/inquiries.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/json.h"
#include "base/process.h"
#include "base/socket_pair.h"
#include "exec/errand.h"
#include "files/logs.h"
#include "porter/berth.h"

namespace sheaf::agent {
namespace {

link::LogPiece piece_of(const std::string& log, const link::AskLog& ask) {
  Result<LogSlice> slice = open_file(log, O_RDONLY | O_NOFOLLOW).and_then([&](const Fd& file) {
    return files::slice_of(file.get(), "the log", ask.offset);
  });
  if (slice) return {ask.question, std::move(slice->bytes), slice->size_bytes};
  if (slice.error().code == ErrorCode::not_found) return {ask.question};
  return {.question = ask.question, .error = slice.error()};
}

link::ResultsSoFar results_in(std::string_view line, std::uint64_t question) {
  link::ResultsSoFar answer{.question = question};
  const auto report = from_json<keeper::PorterReport>(line);
  const auto* const done = report ? std::get_if<keeper::Done>(&*report) : nullptr;
  if (done != nullptr && !done->outcome.reason) {
    answer.results = done->outcome.results;
  } else {
    answer.error = {.code = ErrorCode::conflict,
                    .message = done != nullptr ? done->outcome.message : "the node's porter died"};
  }
  return answer;
}

}  // namespace

Inquiries::Inquiries(net::Loop& loop, std::function<void(const link::ToSite&)> answer)
    : loop_(loop), answer_(std::move(answer)), worker_(loop) {}

Inquiries::~Inquiries() {
  for (const auto& [attempt, peek] : peeks_) kill(peek.porter, SIGKILL);
}

void Inquiries::read_log(const std::string& folder, const link::AskLog& ask) {
  const std::string log = porter::Berth(folder, ask.attempt).log(ask.error_stream);
  worker_.run([log, ask] { return piece_of(log, ask); }, answer_);
}

void Inquiries::send_results(const std::string& folder, const link::AskResults& ask) {
  if (const auto peek = peeks_.find(ask.attempt); peek != peeks_.end()) {
    peek->second.questions.push_back(ask.question);
  } else if (const Result<void> started = start_peek(folder, ask); !started) {
    answer_(link::ResultsSoFar{.question = ask.question, .error = started.error()});
  }
}

Result<void> Inquiries::start_peek(const std::string& folder, const link::AskResults& ask) {
  auto [ours, theirs] = SHEAF_TRY(socket_pair("cannot start a porter"));
  const pid_t pid =
      SHEAF_TRY(spawn({{sibling_program("sheafd"), "porter"}, {theirs.get(), -1, STDERR_FILENO}}));
  const auto hear = [this, id = ask.attempt](std::string_view line) { finish_peek(id, line); };
  auto link = std::make_unique<net::Link>(loop_, net::Channel(std::move(ours)),
                                          net::Link::Handlers{hear, [hear] { hear(""); }});
  link->send(to_json(keeper::Errand{.purpose = keeper::Purpose::peek,
                                    .folder = folder,
                                    .start = {.tenancy = {.attempt = ask.attempt}}}));
  peeks_[ask.attempt] = {pid, std::move(link), {ask.question}};
  return {};
}

void Inquiries::finish_peek(AttemptId attempt, std::string_view report) {
  const Peek& peek = peeks_.at(attempt);
  for (const std::uint64_t question : peek.questions) answer_(results_in(report, question));
  const pid_t porter = peek.porter;
  kill(porter, SIGKILL);
  worker_.run([porter] { return waitpid(porter, nullptr, 0); }, [](pid_t /*reaped*/) {});
  peeks_.erase(attempt);
}

}  // namespace sheaf::agent
