#include "site/agents.h"

#include "base/json.h"
#include "base/log.h"
#include "base/overloaded.h"
#include "model/file_views.h"
#include "sched/matching.h"
#include "site/engines.h"

namespace sheaf::site {
namespace {

constexpr Duration kPatience{500};

Error is_down(const std::string& node) {
  return {.code = ErrorCode::conflict,
          .message = "its node " + node + " is down",
          .field = std::string(kNodeField)};
}

template <class Awaited, class Answer>
void hand_on(Awaited& awaited, Answer& answer) {
  if (const auto question = awaited.extract(answer.question)) question.mapped()(std::move(answer));
}

}  // namespace

Agents::Agents(net::Loop& loop, Driver& driver, Engines& engines, store::Archive& archive,
               std::string site_name, std::function<void(core::AttemptEnded)> on_ended)
    : loop_(loop),
      driver_(driver),
      engines_(engines),
      archive_(archive),
      site_name_(std::move(site_name)),
      on_ended_(std::move(on_ended)) {}

void Agents::admit(NodeId node, Enrolment enrolment, net::Channel channel) {
  drop(node);
  Peer& peer = *(peers_[node] = std::make_shared<Peer>());
  peer.node = node;
  peer.enrolment = std::move(enrolment);
  peer.link = std::make_unique<net::Link>(
      loop_, std::move(channel),
      net::Link::Handlers{.on_message = [this, &peer](std::string_view line) { hear(peer, line); },
                          .on_close = [this, node] { drop(node); }});
}

void Agents::drop(NodeId node) {
  const auto peer = peers_.extract(node);
  if (!peer || !peer.mapped()->joined) return;
  log::info("node {} has left", peer.mapped()->name);
  peer.mapped()->give_up_questions();
  driver_.apply(core::NodeLeft{node});
}

void Agents::drop_all() {
  for (const auto& [node, peer] : std::exchange(peers_, {})) peer->give_up_questions();
}

void Agents::Peer::give_up_questions() {
  for (const auto& [question, then] : std::exchange(logs, {})) then({.error = is_down(name)});
  for (const auto& [question, then] : std::exchange(results, {})) then({.error = is_down(name)});
}

void Agents::hear(Peer& peer, std::string_view line) {
  auto message = from_json<link::ToSite>(line);
  if (!message) {
    log::warn("passing over a message from an agent: {}", message.error().message);
    return;
  }
  if (!peer.joined && !std::holds_alternative<link::Hello>(*message)) return;
  const NodeId node = peer.node;
  std::visit(
      Overloaded{
          [&](link::Hello& hello) {
            peer.name = peer.enrolment.name.empty() ? hello.spec.name : peer.enrolment.name;
            log::info("node {} has joined", peer.name);
            peer.joined = true;
            driver_.apply(core::NodeJoined{node, std::move(hello), peer.enrolment});
          },
          [&](link::HealthReport& report) {
            driver_.apply(core::HealthChanged{node, std::move(report.health)});
          },
          [&](const link::ReadingsReport& report) {
            driver_.apply(core::ReadingsChanged{node, report.readings});
            if (peer.enrolment.name.empty()) readings_refreshed();
          },
          [&](const link::Began& began) { driver_.apply(core::AttemptBegan{node, began.attempt}); },
          [&](link::Ended& ended) {
            // An attempt that is handed back may leave its job free to be renamed.
            if (!ended.outcome.exit_code) briefing_ = {};
            answer(ended.attempt, ended.outcome.usage);
            on_ended_({node, std::move(ended)});
          },
          [&](const link::UsageReport& report) { answer(report.attempt, report.usage); },
          [&](link::LogPiece& piece) { hand_on(peer.logs, piece); },
          [&](link::ResultsSoFar& results) { hand_on(peer.results, results); },
      },
      *message);
}

net::Task Agents::prepare(core::Message message) {
  if (net::Task for_engine = engines_.prepare(message)) return for_engine;
  const auto found = peers_.find(message.node);
  if (found == peers_.end() || !found->second->joined) return [] {};
  return [this, weak = std::weak_ptr(found->second), body = std::move(message.body)] {
    const auto peer = weak.lock();
    if (!peer) return;
    std::visit(Overloaded{[&](const AttemptRecord& attempt) { launch(*peer, attempt); },
                          [](const core::Recall&) {}, [](const NodeRecord&) {},
                          [&](const auto& plain) { peer->send(plain); }},
               body);
  };
}

void Agents::Peer::send(const link::ToAgent& message) const { link->send(to_json(message)); }

void Agents::launch(Peer& peer, const AttemptRecord& attempt) {
  if (auto order = compose(peer, attempt)) {
    peer.send(*std::move(order));
    peer.payload_of = attempt.job;
  } else {
    log::error("cannot launch job {}: {}", raw(attempt.job), order.error().message);
    const Outcome outcome{.reason = Reason::damaged_record,
                          .message = order.error().message,
                          .end_time = wall_clock()};
    driver_.apply(core::AttemptEnded{peer.node, {attempt.id, outcome}});
  }
}

Result<link::Launch> Agents::compose(const Peer& peer, const AttemptRecord& attempt) {
  const sched::Host* host = driver_.state().find(peer.node);
  if (host == nullptr) return fail(ErrorCode::not_found, "its node has been removed");
  SweepRow row;
  std::optional<Payload> payload;
  const bool briefed = briefing_.job.record.id == attempt.job;
  if (!briefed || peer.payload_of != attempt.job || !briefing_.program.columns.empty()) {
    SHEAF_TRY(archive_.read([&](store::Reader& reader) -> Result<void> {
      if (!briefed) briefing_ = brief(reader, attempt.job);
      if (peer.payload_of != attempt.job) payload = reader.payload(attempt.job);
      if (!briefing_.program.columns.empty()) row = reader.sweep_row(attempt.job, attempt.task);
      return {};
    }));
  }
  const bool has_gpus = !host->spec.gpus.empty();
  link::Launch order = launch_of(
      briefing_, attempt, invocation_of(briefing_, attempt, std::move(row), site_name_, has_gpus),
      driver_.state().policy());
  order.payload = std::move(payload);
  order.for_owner = sched::is_owned_by(*host, order.user);
  return order;
}

Agents::Peer* Agents::peer_of(const AttemptRecord& attempt) {
  const auto peer = peers_.find(attempt.lead);
  return peer == peers_.end() || !peer->second->joined ? nullptr : peer->second.get();
}

void Agents::ask_log(const AttemptRecord& attempt, link::AskLog ask,
                     std::function<void(link::LogPiece)> then) {
  if (Liaison* liaison = engines_.liaison_of(attempt))
    return liaison->ask_log(attempt.id, ask, std::move(then));
  Peer* peer = peer_of(attempt);
  if (peer == nullptr) return then({.error = is_down(attempt.nodes.at(0))});
  ask.question = ++questions_asked_;
  ask.attempt = attempt.id;
  peer->logs.emplace(ask.question, std::move(then));
  peer->send(ask);
}

void Agents::ask_results(const AttemptRecord& attempt,
                         std::function<void(link::ResultsSoFar)> then) {
  if (Liaison* liaison = engines_.liaison_of(attempt))
    return liaison->ask_results(attempt.id, std::move(then));
  Peer* peer = peer_of(attempt);
  if (peer == nullptr) return then({.error = is_down(attempt.nodes.at(0))});
  peer->results.emplace(++questions_asked_, std::move(then));
  peer->send(link::AskResults{questions_asked_, attempt.id});
}

void Agents::ask_usage(const AttemptRecord& attempt,
                       std::function<void(std::optional<Usage>)> then) {
  if (const Liaison* liaison = engines_.liaison_of(attempt))
    return then(liaison->usage_of(attempt.id));
  const Peer* peer = peer_of(attempt);
  if (peer == nullptr) return then(std::nullopt);
  peer->send(link::AskUsage{attempt.id});
  questions_.push_back({attempt.id, std::move(then), std::make_unique<net::Timer>(loop_)});
  questions_.back().deadline->after(kPatience, [this, id = attempt.id] { answer(id, {}); });
}

void Agents::refresh_readings(net::Task then) {
  engines_.refresh([this, then = std::move(then)] { refresh_own_readings(then); });
}

void Agents::refresh_own_readings(net::Task then) {
  for (const auto& [node, peer] : peers_) {
    const sched::Host* host = peer->joined ? driver_.state().find(node) : nullptr;
    if (host == nullptr || host->watch != sched::Watch::off) continue;
    awaiting_readings_.push_back(std::move(then));
    if (awaiting_readings_.size() > 1) return;
    peer->send(link::WatchReadings{.on = false});
    readings_deadline_.after(kPatience, [this] { readings_refreshed(); });
    return;
  }
  then();
}

void Agents::readings_refreshed() {
  readings_deadline_.cancel();
  for (const net::Task& then : std::exchange(awaiting_readings_, {})) then();
}

void Agents::answer(AttemptId attempt, std::optional<Usage> usage) {
  std::erase_if(questions_, [&](const Question& question) {
    if (question.attempt == attempt) question.then(usage);
    return question.attempt == attempt;
  });
}

}  // namespace sheaf::site
