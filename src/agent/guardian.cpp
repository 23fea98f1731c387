#include "agent/guardian.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/keyboard.h"
#include "base/enum.h"
#include "base/size.h"
#include "base/text.h"
#include "classad/analysis.h"
#include "classad/evaluate.h"
#include "formats/expressions.h"
#include "sched/ads.h"
#include "sched/lending.h"
#include "sched/reach.h"

namespace sheaf::agent {
namespace {

using namespace std::chrono_literals;
using classad::Ad;
using classad::Expr;
using classad::Value;
using keeper::Retreat;
using sched::expression_of;

constexpr Duration kCloseWatch = 400ms;
constexpr Duration kLooseWatch = 5s;
constexpr Duration kAfterRefusal = 3s;
constexpr Duration kAfterStarvation = 10min;
// For a job that the site had sent before it heard, and then for the machine to fall asleep.
constexpr Duration kBeforeSleep = 1s;
constexpr Duration kAfterSleep = 20s;
constexpr const char* kOwnerHasIt = "its owner has it";

Ad ad_of(const std::vector<NamedValue>& attributes) {
  Ad ad;
  for (const auto& [name, text] : attributes) ad.set(name, expression_of(text));
  return ad;
}

// What the switch says in the sensors' place.
void overrule(Senses& senses, Presence presence) {
  if (presence == Presence::here) senses[kKeyboardIdle] = Value::integer(0);
  if (presence != Presence::away) return;
  senses[kKeyboardIdle] = Value::integer(kNeverUsed.count());
  senses[kLoggedInUsers] = Value::integer(0);
  senses[kOwnerLoad] = Value::real(0);
  senses[kOnBattery] = Value::boolean(false);
  if (!senses[kMemoryShort]) senses[kMemoryShort] = Value::boolean(false);
}

bool is_constant(const Expr& expr) {
  const classad::Mentions inputs = classad::mentions(expr);
  return inputs.attributes.empty() && !inputs.unknown_names && !inputs.time;
}

}  // namespace

bool is_watchful(const OwnerPolicy& policy) {
  return policy.is_lent || policy.start != OwnerPolicy{}.start || !policy.rank.empty() ||
         !policy.sleep.empty() || policy.memory_mib;
}

NodeSpec capped(NodeSpec spec, const OwnerPolicy& policy) {
  spec.cpus = std::min(spec.cpus, policy.cpus.value_or(spec.cpus));
  spec.memory_mib = std::min(spec.memory_mib, policy.memory_mib.value_or(spec.memory_mib));
  spec.tmp_mib = std::min(spec.tmp_mib, policy.disk_mib.value_or(spec.tmp_mib));
  if (policy.disk_mib) spec.cache_mib = std::min(*policy.disk_mib, spec.cache_mib.value_or(0));
  spec.reads_jobs = is_watchful(policy);
  return spec;
}

Guardian::Guardian(OwnerPolicy policy, const NodeSpec& spec, std::string mac)
    : policy_(std::move(policy)),
      spec_(spec),
      start_(expression_of(policy_.start)),
      suspend_(expression_of(policy_.suspend)),
      resume_(expression_of(policy_.resume)),
      vacate_(expression_of(policy_.vacate)),
      rank_(expression_of(policy_.rank.empty() ? "0" : policy_.rank)),
      memory_short_(expression_of(kMemoryShort)),
      node_(sched::node_ad({.spec = spec}, {})),
      offering_{{.is_lent = policy_.is_lent, .mac = std::move(mac)}} {}

void Guardian::look(const Scene& scene) {
  sense(scene);
  owners_presence_ = owners_presence();
  std::map<AttemptId, Watch> watches;
  for (const Guest& guest : scene.guests) {
    auto known = watches_.extract(guest.tenancy.attempt);
    Watch& watch = watches[guest.tenancy.attempt] =
        known ? std::move(known.mapped()) : Watch{.ad = ad_of(guest.tenancy.ad), .since = uptime_};
    watch.guest = guest;
    watch.pulse.note(guest.tenancy, guest.usage.run_time, guest.vitals);
    judge(watch);
  }
  watches_ = std::move(watches);
  keep_to_memory();
  make_offer();
}

void Guardian::sense(const Scene& scene) {
  now_ = scene.now;
  uptime_ = scene.uptime;
  presence_ = scene.presence;
  is_going_down_ = scene.is_going_down && policy_.is_lent;
  senses_ = scene.senses;
  overrule(senses_, presence_);
  for (const auto& [name, value] : senses_) node_.set(name, value.value_or(Value()));
  Readings readings = scene.readings;
  for (const ClockChange& change : policy_.calendar.hours.zone.changes) {
    if (change.time <= now_) readings.utc_offset = change.offset;
  }
  sched::set_readings(node_, readings);
  if (policy_.calendar.hours.always() || (now_ >= spells_hold_.from && now_ < spells_hold_.until))
    return;
  spells_ = sched::spells_of(policy_.calendar, now_);
  const Instant week = now_ + std::chrono::days{7};
  spells_hold_ = {now_,
                  std::min(sched::spell_at(spells_, now_).value_or(Spell{week, week}).until, week)};
}

bool Guardian::holds(const Expr& rule, const Ad& job) const {
  return classad::evaluate(rule, node_, job, now_).is_true();
}

// Whatever the expressions say.
std::optional<std::string> Guardian::owners_presence() const {
  if (presence_ == Presence::here) return "the switch says that its owner is here";
  if (presence_ == Presence::away ||
      std::ranges::all_of(senses_, [](auto& it) { return it.second.has_value(); }))
    return std::nullopt;
  const Ad no_job;
  sched::Reach reach(no_job, node_);
  for (const Expr* rule : {&start_, &suspend_, &resume_, &vacate_})
    reach.add(sched::Viewpoint::node, *rule);
  for (const auto& [name, value] : senses_) {
    if (!value && reach.node_names().contains(lower(name)))
      return fmt::format("{} cannot be read, so its owner may be there: {}", name,
                         value.error().message);
  }
  return std::nullopt;
}

bool Guardian::is_in_hours() const {
  const std::optional<Spell> spell = sched::spell_at(spells_, now_);
  return presence_ == Presence::away || spells_.empty() || (spell && spell->from <= now_);
}

void Guardian::retreat(Watch& watch, Retreat how, std::string why, std::string cause) {
  if (watch.yield.how == how || (watch.yield.how >= Retreat::vacate && how < watch.yield.how))
    return;
  watch.cause = cause.empty() ? why : std::move(cause);
  watch.yield = {how, std::move(why), policy_.calendar.notice};
  watch.since = uptime_;
}

void Guardian::judge(Watch& watch) {
  const Duration lasted = uptime_ - watch.since;
  const bool is_frozen = watch.yield.how == Retreat::freeze;
  const auto seconds = [](Duration it) { return Value::integer(it / 1s); };
  watch.ad.set("CpusUsage", Value::real(is_frozen ? 0 : watch.pulse.cpus_used()));
  watch.ad.set("MemoryUsage", Value::integer(to_mib(watch.guest.vitals.memory_kib * kKiB)));
  watch.ad.set("RunningFor", seconds(watch.guest.usage.run_time));
  watch.ad.set("SuspendedFor", is_frozen ? seconds(lasted) : Value::integer(-1));

  const std::string node = "node " + spec_.name;
  const std::optional<std::string>& presence = owners_presence_;
  const bool must_go = holds(vacate_, watch.ad);
  if ((must_go || watch.yield.how == Retreat::vacate) && holds(memory_short_, {})) {
    retreat(watch, Retreat::vanish, fmt::format("the owner of {} needs its memory", node));
  } else if (watch.yield.how >= Retreat::vacate) {
    return;  // Its keeper sees to the notice.
  } else if (!watch.guest.leaving.empty()) {
    retreat(watch, Retreat::vacate, watch.guest.leaving);
  } else if (is_going_down_) {
    retreat(watch, Retreat::vacate, fmt::format("the owner of {} has stopped lending it", node));
  } else if (!is_in_hours()) {
    retreat(watch, Retreat::vacate, fmt::format("the hours of {} are over", node));
  } else if (must_go || (presence && is_frozen && lasted >= policy_.patience)) {
    retreat(watch, Retreat::vacate, fmt::format("the owner of {} wants it back", node),
            must_go ? "vacate holds: " + policy_.vacate : presence.value_or(""));
  } else if (const std::optional<int> share = watch.pulse.starved_at()) {
    lean_until_ = uptime_ + kAfterStarvation;
    lean_share_ = *share;
    retreat(watch, Retreat::vacate, fmt::format("it got only {}% of its CPUs on {}", *share, node));
  } else if (presence || holds(suspend_, watch.ad)) {
    retreat(watch, Retreat::freeze, fmt::format("the owner of {} is using it", node),
            presence.value_or("suspend holds: " + policy_.suspend));
  } else if (!is_frozen || holds(resume_, watch.ad)) {
    retreat(watch, Retreat::none, "");
  }
}

// Each is limited by itself, but those that named no amount may add up to more than is lent.
void Guardian::keep_to_memory() {
  std::int64_t kib = 0;
  Watch* largest = nullptr;
  int count = 0;
  for (auto& [id, watch] : watches_) {
    if (watch.yield.how >= Retreat::vacate) continue;
    const std::int64_t own = watch.guest.vitals.memory_kib;
    kib += own;
    ++count;
    if (largest == nullptr || own > largest->guest.vitals.memory_kib) largest = &watch;
  }
  if (!policy_.memory_mib || count < 2 || kib <= spec_.memory_mib * kKiB) return;
  retreat(*largest, Retreat::vacate,
          fmt::format("the jobs on node {} took more than the {} that it lends", spec_.name,
                      mib_in_words(spec_.memory_mib)));
  closed_until_ = uptime_ + kAfterStarvation / 10;
}

void Guardian::make_offer() {
  Lending& lending = offering_.lending;
  const Expr rest = classad::settled(start_, node_, now_);
  std::optional<std::string> obstacle =
      is_going_down_ ? "its agent is being stopped" : owners_presence_;
  if (!obstacle && is_constant(rest) && !holds(rest, {})) {
    const std::vector<Expr> clauses = classad::clauses(start_);
    const auto unmet = std::ranges::find_if(clauses, [&](const Expr& it) {
      const Expr own = classad::settled(it, node_, now_);
      return is_constant(own) && !holds(own, {});
    });
    obstacle = "start needs " + (unmet == clauses.end() ? start_ : *unmet).text();
  }
  // A job that starts beside one that its owner has just sent away would only follow it.
  if (!obstacle && (holds(classad::settled(suspend_, node_, now_), {}) ||
                    holds(classad::settled(vacate_, node_, now_), {}))) {
    obstacle = "any job would be suspended or vacated";
  }
  if (!obstacle && uptime_ < closed_until_) obstacle = "it has just sent a job away";
  lending.spells = presence_ == Presence::away ? std::vector<Spell>() : spells_;
  consider_sleep(!obstacle && is_in_hours());
  lending.is_asleep = drowsy_since_.has_value();
  lending.closed = obstacle ? kOwnerHasIt : lending.is_asleep ? "it is going to sleep" : "";
  why_ = obstacle.value_or(!is_in_hours()                ? "it is outside its hours"
                           : lending.is_asleep           ? lending.closed
                           : presence_ == Presence::away ? "the switch says that its owner is away"
                           : policy_.start == OwnerPolicy{}.start
                               ? "its owner sets no conditions"
                               : "their start condition holds: " + policy_.start);

  offering_.requirements = combined(spec_.requirements, "&&", is_constant(rest) ? "" : rest.text());
  if (uptime_ < lean_until_)
    offering_.requirements = combined(offering_.requirements, "&&",
                                      fmt::format("TARGET.MinCpuShare <= {}", lean_share_));
  offering_.rank = policy_.rank.empty() ? spec_.rank : classad::settled(rank_, node_, now_).text();
}

void Guardian::stay_awake() {
  unused_since_.reset();
  drowsy_since_.reset();
  has_slept_ = false;
}

void Guardian::consider_sleep(bool is_open) {
  if (policy_.sleep.empty()) return;
  const Duration drowsy_for = uptime_ - drowsy_since_.value_or(uptime_);
  if (!is_open || !watches_.empty() || drowsy_for >= kBeforeSleep + kAfterSleep)
    return stay_awake();
  if (!unused_since_) unused_since_ = uptime_;
  if (!drowsy_since_ && uptime_ - *unused_since_ >= policy_.sleep_after) drowsy_since_ = uptime_;
  if (drowsy_for >= kBeforeSleep && !std::exchange(has_slept_, true)) is_sleep_due_ = true;
}

std::optional<std::string> Guardian::refusal(const std::vector<NamedValue>& job) {
  const bool is_open = offering_.lending.closed.empty();
  if (is_open && is_in_hours() && holds(start_, ad_of(job))) return std::nullopt;
  if (is_open) {
    closed_until_ = uptime_ + kAfterRefusal;
    make_offer();
  }
  return offering_.lending.closed;
}

std::optional<Duration> Guardian::next_look() const {
  const auto needs_share = [](const auto& it) {
    return it.second.guest.tenancy.min_cpu_share.has_value();
  };
  const bool is_alert = is_watchful(policy_) || presence_ == Presence::here;
  if ((is_alert && !watches_.empty()) || std::ranges::any_of(watches_, needs_share) ||
      uptime_ < closed_until_ || drowsy_since_) {
    return kCloseWatch;
  }
  if (!is_alert && uptime_ >= lean_until_) return std::nullopt;
  Duration wait = kLooseWatch;
  for (const Probe& probe : policy_.probes) wait = std::min<Duration>(wait, probe.every);
  if (!policy_.sleep.empty()) wait = std::min<Duration>(wait, policy_.sleep_after);
  return wait;
}

OwnerView Guardian::view() const {
  OwnerView view{
      .node = spec_.name,
      .preset = policy_.preset,
      .setting = presence_ == Presence::automatic ? "auto" : std::string(name_of(presence_)),
      .open = offering_.lending.closed.empty() && is_in_hours(),
      .why = why_,
      .hours = sched::spell_at(spells_, now_),
      .cpus = spec_.cpus,
      .memory_mib = spec_.memory_mib,
      .disk_mib = spec_.tmp_mib,
      .calendar = policy_.calendar.hours.text,
      .yields = policy_.suspend != OwnerPolicy{}.suspend || policy_.vacate != OwnerPolicy{}.vacate,
      .isolation = spec_.access.isolation,
      .network = spec_.access.network};
  for (const auto& [name, value] : senses_)
    view.sensors.push_back(
        {name, value ? Expr(*value).text() : "unreadable: " + value.error().message});
  for (const auto& [id, watch] : watches_) {
    const auto& [tenancy, usage, vitals, terminal, leaving] = watch.guest;
    const Retreat how = watch.yield.how;
    view.jobs.push_back({tenancy.label, tenancy.user,
                         how == Retreat::freeze ? State::suspended : State::running,
                         how == Retreat::none     ? "allowed by start: " + policy_.start
                         : how == Retreat::freeze ? "frozen: " + watch.cause
                                                  : "leaving: " + watch.cause,
                         tenancy.cpus, how == Retreat::freeze ? 0 : watch.pulse.cpus_used(),
                         to_mib(vitals.memory_kib * kKiB), usage.run_time, how >= Retreat::vacate});
  }
  return view;
}

}  // namespace sheaf::agent
