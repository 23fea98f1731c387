#include "site/notifier.h"

#include <fmt/core.h>

#include <set>

#include "base/enum.h"
#include "base/text.h"
#include "core/allocations.h"
#include "formats/destinations.h"
#include "site/letters.h"

namespace sheaf::site {
namespace {

constexpr std::int64_t kMostOfAUser = 32;
// A line of mail may have 998 bytes.
constexpr std::size_t kLongestMessage = 300;

std::string destination_of(const Subscription& it) {
  return it.webhook.empty() ? std::string(kMailto) + it.mail : it.webhook;
}

bool concerns_jobs(Topic event) { return event <= Topic::job_failed; }

std::optional<Notice> notice_of(const core::Job& job, const Event& event) {
  const std::optional<State> end = named<State>(event.kind);
  const bool begins = event.kind == "started" && (job.is_array() || job.record.attempts == 1);
  if (!begins && !(end && has_ended(*end))) return std::nullopt;
  const std::string id = std::to_string(raw(job.id()));
  const std::string what = begins                    ? "has begun"
                           : end == State::cancelled ? "was cancelled"
                                                     : event.kind;
  const std::string tasks = job.is_array() ? " of " + counted(job.record.tasks.total, "task") : "";
  return Notice{begins                 ? Topic::job_began
                : end == State::failed ? Topic::job_failed
                                       : Topic::job_ended,
                event.time, id,
                fmt::format("job {} {}{} {}{}{}", id, in_quotes(job.terms.name), tasks, what,
                            event.message.empty() ? "" : ": ", event.message)
                    .substr(0, kLongestMessage)};
}

bool asks_for(const Mailing& mail, Topic event) {
  return event == Topic::job_began ? mail.on_begin
                                   : mail.on_end || (mail.on_failure && event == Topic::job_failed);
}

}  // namespace

void Notifier::load(const std::vector<SubscriptionRecord>& stored) {
  for (const SubscriptionRecord& record : stored) {
    last_id_ = std::max(last_id_, record.id);
    if (!record.over) subscriptions_.emplace(record.id, record);
  }
}

std::vector<Route> Notifier::routes() {
  return {{"GET", "/v1/subscriptions", {Role::user}, std::bind_front(&Notifier::list, this)},
          {"POST", "/v1/subscriptions", {Role::user}, std::bind_front(&Notifier::subscribe, this)},
          {"POST",
           "/v1/subscriptions/{name}/remove",
           {Role::user},
           std::bind_front(&Notifier::unsubscribe, this)}};
}

void Notifier::hear(const Event& event) {
  const core::Job* job = event.task ? nullptr : driver_.state().find(event.job);
  if (job == nullptr || job->is_visitor() || (subscriptions_.empty() && !job->terms.mail)) return;
  const std::optional<Notice> notice = notice_of(*job, event);
  if (!notice) return;
  std::set<std::string> destinations;
  for (const auto& [id, it] : subscriptions_) {
    if (it.owner.is(job->record.user) && wants(it, notice->event))
      destinations.insert(destination_of(it));
  }
  if (const auto& mail = job->terms.mail; mail && asks_for(*mail, notice->event)) {
    for (auto& address : mail_destinations(settings_, job->record.user, mail->to)) {
      if (address) destinations.insert(*std::move(address));
    }
  }
  for (const std::string& destination : destinations)
    driver_.record(NoticeRecord{destination, *notice});
}

void Notifier::announce(const Notice& notice) {
  std::set<std::string> destinations;
  for (const auto& [id, it] : subscriptions_) {
    if (wants(it, notice.event) &&
        (notice.event != Topic::allocation_low || is_in_project(it.owner, notice.subject)))
      destinations.insert(destination_of(it));
  }
  Notice brief = notice;
  brief.message.resize(std::min(brief.message.size(), kLongestMessage));
  for (const std::string& destination : destinations)
    driver_.record(NoticeRecord{destination, brief});
}

bool Notifier::has_watchers() const {
  return std::ranges::any_of(subscriptions_, [](const auto& it) {
    return !std::ranges::all_of(it.second.events, concerns_jobs);
  });
}

bool Notifier::wants(const SubscriptionRecord& subscription, Topic event) {
  const store::UserRecord* user = gate_.registry().user(subscription.owner.uid);
  const auto covers = [&](Topic it) {
    return it == event || (it == Topic::job_ended && event == Topic::job_failed);
  };
  return (user == nullptr || !user->disabled) && std::ranges::any_of(subscription.events, covers);
}

bool Notifier::is_in_project(const User& user, const std::string& project) {
  Actor actor{user};
  if (!user.is_guest()) {
    const Account& account = gate_.directory().account(user.uid);
    actor = {user, gate_.is_admin(account), account.groups};
  }
  const core::Allocation* allocation = core::allocation_of(driver_.state(), project);
  return actor.admin ||
         (allocation != nullptr && core::is_member(driver_.state(), *allocation, actor));
}

Result<void> Notifier::list(const Call& call) const {
  std::vector<SubscriptionView> views;
  for (const auto& [id, it] : subscriptions_) {
    if (call.actor.may_touch(it.owner)) views.push_back(it);
  }
  call.answer<std::vector<SubscriptionView>>(std::move(views));
  return {};
}

Result<void> Notifier::subscribe(const Call& call) {
  auto asked = SHEAF_TRY(call.body<Subscription>());
  const User& user = call.actor.user;
  std::ranges::sort(asked.events);
  asked.events.erase(std::ranges::unique(asked.events).begin(), asked.events.end());
  if (asked.events.empty()) return invalid("name at least one event");
  if (!asked.mail.empty() && !asked.webhook.empty())
    return invalid("a subscription goes by mail or to a webhook, and not both");
  if (asked.webhook.empty()) {
    SHEAF_TRY(mail_destination(settings_, user, asked.mail));
    if (asked.mail.empty()) asked.mail = user.name;
  } else {
    SHEAF_TRY(check_webhook(asked.webhook, settings_.webhooks));
  }
  std::int64_t own = 0;
  for (const auto& [id, it] : subscriptions_) {
    if (!it.owner.is(user)) continue;
    ++own;
    if (it.events != asked.events || destination_of(it) != destination_of(asked)) continue;
    call.answer<SubscriptionView>(SubscriptionView(it));
    return {};
  }
  if (own >= kMostOfAUser)
    return fail(ErrorCode::conflict, "a user may have " + counted(kMostOfAUser, "subscription"),
                "end one with `sheaf subscribe remove ID`");
  save(call, {{asked, ++last_id_, user.name}, user});
  return {};
}

Result<void> Notifier::unsubscribe(const Call& call) {
  const auto found = subscriptions_.find(parse_integer<std::int64_t>(call.word).value_or(0));
  if (found == subscriptions_.end() || !call.actor.may_touch(found->second.owner)) {
    return fail(ErrorCode::not_found, "you have no subscription " + in_quotes(call.word),
                "`sheaf subscribe` lists their numbers");
  }
  SubscriptionRecord record = found->second;
  record.over = true;
  if (!record.owner.is(call.actor.user))
    call.audit("subscription.remove", call.word, "of " + record.user);
  // A mailbox may also have notices that a job has asked for.
  const auto shares_it = [&](const auto& it) { return it.second.webhook == record.webhook; };
  if (!record.webhook.empty() && std::ranges::count_if(subscriptions_, shares_it) == 1)
    driver_.record(NoticesSent{record.webhook, NoticesSent::kAll});
  save(call, record);
  return {};
}

void Notifier::save(const Call& call, const SubscriptionRecord& record) {
  driver_.record(record);
  driver_.when_stored([this, call, record](const Result<void>& stored) {
    if (stored && record.over) subscriptions_.erase(record.id);
    if (stored && !record.over) subscriptions_[record.id] = record;
    call.answer(stored.map([&] { return SubscriptionView(record); }));
  });
}

}  // namespace sheaf::site
