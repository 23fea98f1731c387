#include "engines/adapters.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "base/text.h"
#include "formats/config.h"
#include "formats/values.h"
#include "model/limits.h"

namespace sheaf::engines {

std::unique_ptr<Engine> make_engine(EngineKind kind, Commands& commands,
                                    const TesService& service) {
  switch (kind) {
    case EngineKind::tes:
      return make_tes(commands, service);
    case EngineKind::htcondor:
      return make_htcondor(commands);
    case EngineKind::gridengine:
      return make_gridengine(commands);
    case EngineKind::pbs:
      return make_pbs(commands);
    case EngineKind::lsf:
      return make_lsf(commands);
    case EngineKind::slurm:
      break;
  }
  return make_slurm(commands);
}

std::string script_of(const Ticket& ticket) { return "#!/bin/sh\n" + ticket.command + "\n"; }

void add(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::optional<Seconds> clock_time_in(std::string_view text) {
  const std::vector<std::string_view> halves = split(trim(text), '-');
  const auto days = halves.size() == 1 ? 0 : parse_integer<std::uint16_t>(halves.front());
  const std::optional<Seconds> rest = parse_clock(halves.back(), Seconds{1});
  if (!days || !rest || halves.size() > 2) return std::nullopt;
  return std::min<Seconds>(*rest + std::chrono::days{*days}, kMaxTime);
}

std::string as_clock_time(Seconds time) {
  const auto seconds = time.count();
  return fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

std::string in_utc(Instant time, const char* format) {
  const std::time_t seconds = std::chrono::ceil<Seconds>(time.time_since_epoch()).count();
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &parts)};
}

int count_in(std::string_view text) {
  return static_cast<int>(
      std::clamp<std::int64_t>(parse_integer<std::int64_t>(trim(text)).value_or(0), 0, kMaxCount));
}

std::vector<Gpu> gpus_of(int count, const std::string& model) {
  std::vector<Gpu> gpus(static_cast<std::size_t>(std::clamp(count, 0, kMostGpus)));
  for (std::size_t at = 0; at < gpus.size(); ++at) gpus[at] = {std::to_string(at), model};
  return gpus;
}

tl::unexpected<Error> unreadable(std::string_view command, std::string_view output) {
  return fail(ErrorCode::unreachable,
              fmt::format("{} printed {}, which makes no sense", command, in_quotes(trim(output))));
}

tl::unexpected<Error> unanswered(std::string_view command, std::string_view complaint) {
  constexpr std::size_t kLongest = 300;
  return fail(ErrorCode::unreachable, fmt::format("{} failed: {}", command,
                                                  printable(trim(complaint).substr(0, kLongest))));
}

}  // namespace sheaf::engines
