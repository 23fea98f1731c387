#include "site/driver.h"

#include <algorithm>
#include <memory>

#include "base/log.h"
#include "base/posix.h"
#include "core/accounts.h"
#include "core/scheduling.h"

namespace sheaf::site {
namespace {

// Most of the cost of a commit is its sync and its pages, however few rows it has.
constexpr Duration kLinger{10};
constexpr std::size_t kManyChanges = 1000;
// A job that only lengthens a line may still call for a pilot, a peer or a place in the diary.
constexpr Duration kLatePass{50};

}  // namespace

Driver::Driver(net::Loop& loop, store::Store store, Seconds node_timeout, Policy policy,
               Hooks hooks)
    : loop_(loop),
      store_(std::move(store)),
      hooks_(std::move(hooks)),
      policy_(std::make_shared<Policy>(std::move(policy))),
      alarm_(loop),
      late_pass_(loop),
      linger_(loop),
      folding_(loop),
      writer_(loop) {
  state_.node_timeout = node_timeout;
}

Result<void> Driver::load(bool stopping) {
  const Instant now = wall_clock();
  const store::Loaded loaded = SHEAF_TRY(store_.load(now));
  for (const std::string& notice : loaded.notices) {
    if (std::ranges::count(damage_, notice) > 0) continue;
    log::error("{}", notice);
    damage_.push_back(notice);
  }
  const Seconds node_timeout = std::exchange(state_, {}).node_timeout;
  state_.node_timeout = node_timeout;
  state_.stopping = stopping;
  core::Effects restored = core::restore(state_, loaded.snapshot, policy_, now);
  if (const std::optional<Instant> time = state_.counters.backup_time) {
    log::warn("the store is from a backup of {}, so waiting jobs are held", to_rfc3339(*time));
    return resume(std::move(restored)).and_then([&] { return load(stopping); });
  }
  gather(std::move(restored));
  pass_soon();
  return {};
}

// Its messages are dropped: loading the store once more brings out whatever is owed.
Result<void> Driver::resume(core::Effects effects) {
  for (JobId done{};; effects = core::step(state_, core::Resume{done}, wall_clock())) {
    SHEAF_TRY(store_.commit(effects.changes));
    core::forget_stored(state_, effects.changes);
    if (!state_.counters.backup_time) return {};
    done = effects.reply->job;
  }
}

Result<core::Reply> Driver::apply(const core::Input& input) {
  const bool is_outcome = std::holds_alternative<core::AttemptEnded>(input);
  const bool can_wait = is_outcome ? 2 * ++outcomes_ < state_.attempts.size()
                                   : std::holds_alternative<core::AttemptBegan>(input);
  if (!can_wait) {
    flush_soon();
  } else if (!linger_.is_set()) {
    linger_.after(kLinger, [this] { flush_soon(); });
  }
  ++revision_;
  Result<core::Reply> reply = gather(core::step(state_, input, wall_clock()));
  if (!std::holds_alternative<core::Submit>(input) || !reply ||
      !core::stands_in_line(state_, reply->job)) {
    owes_pass_ = true;
  } else if (!late_pass_.is_set()) {
    late_pass_.after(kLatePass, [this] { pass_soon(); });
  }
  return reply;
}

void Driver::set_policy(Policy policy) {
  policy_ = std::make_shared<Policy>(std::move(policy));
  apply(core::SetPolicy{policy_});
}

void Driver::record(Change change) {
  next_.changes.push_back(std::move(change));
  flush_soon();
}

void Driver::record_last(std::vector<Change> changes) {
  writer_.run([this, changes = std::move(changes)] { return store_.commit(changes); },
              [](const Result<void>& /*nobody is left to tell*/) {});
}

void Driver::foretell(JobId job, Instant start) { core::foretell(state_, job, start); }

void Driver::fold_soon() {
  if (!folding_.is_set()) folding_.after({}, [this] { state_.jobs.fold_up(); });
}

void Driver::when_stored(std::function<void(const Result<void>&)> then) {
  next_.waiting.push_back(std::move(then));
  flush_soon();
}

std::vector<std::string> Driver::notices() const {
  std::vector<std::string> all = damage_;
  if (!trouble_.empty()) all.push_back(trouble_);
  return all;
}

Result<core::Reply> Driver::gather(core::Effects effects) {
  for (Change& change : effects.changes) {
    if (const auto* job = std::get_if<JobRecord>(&change)) hooks_.changed(job->id);
    hooks_.noticed(change);
    next_.changes.push_back(std::move(change));
  }
  for (core::Message& message : effects.messages) {
    next_.messages.push_back(hooks_.prepare(std::move(message)));
  }
  return std::move(effects.reply);
}

void Driver::flush_soon() {
  wanted_ = true;
  if (!std::exchange(busy_, true)) loop_.post([this] { flush(); });
}

void Driver::pass_soon() {
  owes_pass_ = true;
  flush_soon();
}

void Driver::run_pass() {
  owes_pass_ = false;
  late_pass_.cancel();
  gather(core::step(state_, core::Schedule{}, wall_clock()));
  ++passes_;
  ++revision_;
  alarm_.cancel();
  if (const auto next = core::next_alarm(state_)) alarm_.at(*next, [this] { pass_soon(); });
}

void Driver::flush() {
  if (owes_pass_) run_pass();
  wanted_ = false;
  outcomes_ = 0;
  linger_.cancel();
  const auto batch = std::make_shared<Commit>(std::exchange(next_, {}));
  // Changes are large, so a busy site must not move them again and again as the list grows.
  if (batch->changes.size() > kManyChanges)
    next_.changes.reserve(std::min(batch->changes.size() * 5 / 4, 8 * kManyChanges));
  if (batch->changes.empty()) {
    committed(std::move(*batch), {});
    return;
  }
  writer_.run([this, batch] { return store_.commit(batch->changes); },
              [this, batch](const Result<void>& result) { committed(std::move(*batch), result); });
}

void Driver::committed(Commit batch, const Result<void>& result) {
  // First, so that the next commit is under way before anything that the callbacks post.
  busy_ = false;
  if (wanted_) flush_soon();
  if (result) {
    if (!batch.changes.empty() && !std::exchange(trouble_, {}).empty()) {
      log::info("the store can be written again");
    }
    core::forget_stored(state_, batch.changes);
    for (const net::Task& send : batch.messages) send();
    hooks_.stored(batch.changes);
    for (const auto& then : batch.waiting) then({});
  } else {
    recover(batch, result.error());
  }
}

// What was decided after the failed changes rests on them, so it goes too.
void Driver::recover(const Commit& batch, const Error& cause) {
  const Result<void> refusal =
      fail(ErrorCode::storage, "the site cannot write to its store: " + cause.message,
           "nothing was changed; try again when the site's disk has room");
  if (std::exchange(trouble_, refusal.error().message).empty()) log::error("{}", trouble_);
  const Commit later = std::exchange(next_, {});
  if (const auto loaded = load(state_.stopping); !loaded) {
    fatal_ = loaded.error();
    loop_.stop();
  }
  hooks_.reset();
  for (const auto& then : batch.waiting) then(refusal);
  for (const auto& then : later.waiting) then(refusal);
}

}  // namespace sheaf::site
