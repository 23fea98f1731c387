#include "site/engine_watch.h"

#include <algorithm>

#include "agent/attributes.h"
#include "base/log.h"
#include "base/posix.h"
#include "engines/tes_client.h"

namespace sheaf::site {
namespace {

using keeper::Clock;

constexpr Seconds kIdleGap{60};
constexpr int kRestForWork = 5;
constexpr int kMostDoublings = 3;

// An engine does not say, and a cluster's nodes are like its login node in these.
std::vector<NamedValue> common_attributes() {
  std::vector<NamedValue> all = agent::discover_attributes();
  std::erase_if(all,
                [](const auto& it) { return it.name != "Arch" && !it.name.starts_with("OpSys"); });
  return all;
}

Result<EngineWatch::Poll> take_poll(const EngineSettings& settings, const engines::Tags& tags,
                                    EngineWatch::Interest interest) {
  engines::RealCommands commands(own_environment(), settings.timeout);
  const auto engine =
      engines::make_engine(settings.kind, commands, engines::with_token(settings.tes));
  EngineWatch::Poll poll{Clock::now(), SHEAF_TRY(engine->poll())};
  poll.report = std::make_shared<EngineReport>(
      engines::report_of(SHEAF_TRY(engine->inventory()), poll.jobs, interest.own, settings,
                         common_attributes(), wall_clock()));

  std::erase_if(poll.jobs, [&](const engines::Job& job) { return !tags.is_ours(job.name); });
  std::erase_if(interest.missing, [&](const engines::Handle& handle) {
    return std::ranges::count(poll.jobs, handle.tag, &engines::Job::name) > 0;
  });
  if (!interest.missing.empty()) {
    std::ranges::move(engine->aftermath(interest.missing), std::back_inserter(poll.jobs));
  }
  return poll;
}

}  // namespace

EngineWatch::EngineWatch(net::Loop& loop, EngineSettings settings, engines::Tags tags, bool shared,
                         Handlers handlers)
    : settings_(std::move(settings)),
      tags_(std::move(tags)),
      shared_(shared),
      handlers_(std::move(handlers)),
      timer_(loop),
      errand_(loop) {}

void EngineWatch::set_busy(bool busy) {
  if (std::exchange(is_busy_, busy) != busy) plan();
}

bool EngineWatch::refresh() {
  if (!is_started_) return true;
  if (!errand_.is_busy() && Clock::now() >= due_) poll();
  return errand_.is_busy();
}

void EngineWatch::poll() {
  is_started_ = true;
  timer_.cancel();
  errand_.run(
      [settings = settings_, tags = tags_, interest = handlers_.interest(), shared = shared_,
       is_first = !has_premises_]() -> Result<Poll> {
        Poll poll = SHEAF_TRY(take_poll(settings, tags, interest));
        if (is_first) poll.premises = SHEAF_TRY(engines::open_premises(settings.spool, shared));
        return poll;
      },
      [this, began = Clock::now()](const Result<Poll>& result) { polled(result, began); });
}

void EngineWatch::polled(const Result<Poll>& result, engines::Moment began) {
  if (!result && failures_ == 0) log::warn("engine {}: {}", settings_.name, result.error().message);
  if (result && failures_ > 0) log::info("engine {} answers again", settings_.name);
  failures_ = result ? 0 : failures_ + 1;
  const engines::Moment now = Clock::now();
  // After a poll that hung through an outage, a rest in proportion would leave a mended engine
  // unused for minutes. So it takes two slow polls in a row to count.
  const Clock::duration took = result && has_premises_ ? now - began : Clock::duration{};
  const Clock::duration before = std::exchange(last_took_, took);
  const Clock::duration rest = kRestForWork * std::min(took, before);
  due_ = now + std::max<Clock::duration>(
                   settings_.poll * (1 << std::min(failures_, kMostDoublings)), rest);
  has_premises_ = has_premises_ || result.has_value();
  plan();
  handlers_.on_poll(result);
}

void EngineWatch::plan() {
  if (errand_.is_busy() || !is_started_) return;
  const engines::Moment next = is_busy_ ? due_ : due_ + kIdleGap;
  timer_.after(std::chrono::ceil<Duration>(next - std::min(next, Clock::now())),
               [this] { poll(); });
}

}  // namespace sheaf::site
