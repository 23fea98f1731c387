// scripted.h: an engine's commands with canned replies, and a record of what was run.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "engines/engine.h"

namespace sheaf::engines {

class Scripted final : public Commands {
 public:
  struct Call {
    Words words;
    std::string input;
  };

  static constexpr Instant kNow =
      std::chrono::sys_days{std::chrono::year{2027} / 1 / 4} + std::chrono::hours{9};

  // Answers the commands that begin with `start`. Of several that match, the latest counts.
  void reply(Words start, Result<Finished> finished) {
    replies_.emplace(replies_.begin(), std::move(start), std::move(finished));
  }
  void prints(Words start, std::string output) {
    reply(std::move(start), Finished{.succeeded = true, .output = std::move(output)});
  }
  void fails(Words start, std::string errors) {
    reply(std::move(start), Finished{.errors = std::move(errors)});
  }

  Result<Finished> run(const Words& words, std::string_view input) override {
    calls.push_back({words, std::string(input)});
    for (const auto& [start, finished] : replies_) {
      if (std::ranges::mismatch(start, words).in1 == start.end()) return finished;
    }
    return fail(ErrorCode::system, "no reply to " + join(words, " "));
  }
  [[nodiscard]] Instant now() const override { return kNow; }

  std::vector<Call> calls;

 private:
  std::vector<std::pair<Words, Result<Finished>>> replies_;
};

// Empty if it has succeeded.
template <class T>
std::optional<ErrorCode> code_of(const Result<T>& result) {
  return result ? std::nullopt : std::optional(result.error().code);
}

}  // namespace sheaf::engines
