#include "site/agents.h"

#include "base/json.h"
#include "base/log.h"
#include "base/overloaded.h"
#include "model/taming.h"
#include "sched/ads.h"
#include "sched/matching.h"
#include "site/engines.h"

namespace sheaf::site {
namespace {

constexpr Duration kPatience{500};

}  // namespace

Agents::Agents(net::Loop& loop, Driver& driver, Engines& engines, PeerLinks& peers,
               store::Archive& archive, std::string site_name,
               std::function<void(core::AttemptEnded)> on_ended,
               std::function<void(NodeId, link::Relay)> on_relay)
    : loop_(loop),
      driver_(driver),
      engines_(engines),
      peers_(peers),
      archive_(archive),
      site_name_(std::move(site_name)),
      on_ended_(std::move(on_ended)),
      on_relay_(std::move(on_relay)) {}

void Agents::admit(NodeId node, Enrolment enrolment, net::Channel channel) {
  drop(node);
  Line& line = *(lines_[node] = std::make_shared<Line>(loop_));
  line.node = node;
  line.enrolment = std::move(enrolment);
  line.link = std::make_unique<net::Link>(
      loop_, std::move(channel),
      net::Link::Handlers{.on_message = [this, &line](std::string_view text) { hear(line, text); },
                          .on_close = [this, node] { drop(node); }});
}

void Agents::drop(NodeId node) {
  const auto line = lines_.extract(node);
  if (!line || !line.mapped()->joined) return;
  log::info("node {} has left", line.mapped()->name);
  line.mapped()->questions.give_up(node_is_down(line.mapped()->name));
  driver_.apply(core::NodeLeft{node});
}

void Agents::drop_all() {
  for (const auto& [node, line] : std::exchange(lines_, {}))
    line->questions.give_up(node_is_down(line->name));
}

void Agents::hear(Line& line, std::string_view text) {
  auto message = from_json<link::ToSite>(text);
  if (!message) {
    log::warn("passing over a message from an agent: {}", message.error().message);
    return;
  }
  tame(*message);
  if (!line.joined && !std::holds_alternative<link::Hello>(*message)) return;
  const NodeId node = line.node;
  std::visit(
      Overloaded{
          [&](link::Hello& hello) {
            line.name = line.enrolment.name.empty() ? hello.spec.name : line.enrolment.name;
            log::info("node {} has joined", line.name);
            line.joined = true;
            driver_.apply(core::NodeJoined{node, std::move(hello), line.enrolment});
          },
          [&](link::HealthReport& report) {
            driver_.apply(core::HealthChanged{node, std::move(report.health)});
          },
          [&](const link::ReadingsReport& report) {
            driver_.apply(core::ReadingsChanged{node, report.readings});
            if (line.enrolment.name.empty()) readings_refreshed();
          },
          [&](const link::Began& began) { driver_.apply(core::AttemptBegan{node, began.attempt}); },
          [&](link::Mustered& it) { driver_.apply(core::AttemptMustered{node, std::move(it)}); },
          [&](link::Offering& it) { driver_.apply(core::OfferingChanged{node, std::move(it)}); },
          [&](link::Frozen& it) { driver_.apply(core::AttemptFrozen{node, std::move(it)}); },
          [&](link::Relay& relay) {
            if (!relay.to_keeper) on_relay_(node, std::move(relay));
          },
          [&](link::Ended& ended) {
            // An attempt that is handed back may leave its job free to be renamed.
            if (!ended.outcome.exit_code) briefing_ = {};
            line.questions.hear(ended.attempt, ended.outcome.usage);
            on_ended_({node, std::move(ended)});
          },
          [&](const link::UsageReport& report) {
            line.questions.hear(report.attempt, report.usage);
          },
          [&](link::LogPiece& piece) { line.questions.hear(std::move(piece)); },
          [&](link::ResultsSoFar& results) { line.questions.hear(std::move(results)); },
      },
      *message);
}

net::Task Agents::prepare(core::Message message) {
  if (net::Task for_engine = engines_.prepare(message)) return for_engine;
  const auto found = lines_.find(message.node);
  if (found == lines_.end() || !found->second->joined) return [] {};
  return [this, weak = std::weak_ptr(found->second), body = std::move(message.body)] {
    const auto line = weak.lock();
    if (!line) return;
    std::visit(Overloaded{[&](const AttemptRecord& attempt) { launch(*line, attempt); },
                          [&](const core::Summons& summons) { summon(*line, summons); },
                          [&]<class Plain>(const Plain& plain) {
                            if constexpr (std::is_constructible_v<link::ToAgent, Plain>)
                              line->send(plain);
                          }},
               body);
  };
}

Agents::Line::Line(net::Loop& loop)
    : questions(loop, [this](const Questions::Question& question) {
        std::visit([this](const auto& it) { send(it); }, question);
      }) {}

void Agents::Line::send(const link::ToAgent& message) const { link->send(to_json(message)); }

void Agents::relay(const AttemptRecord& attempt, link::Relay relay) {
  if (Liaison* liaison = engines_.liaison_of(attempt))
    return liaison->answer(attempt.id, std::move(relay.frame));
  const auto line = lines_.find(attempt.lead);
  if (line != lines_.end() && line->second->joined) line->second->send(std::move(relay));
}

void Agents::summon(Line& line, const core::Summons& summons) {
  if (summons.stop) return line.send(link::Steer{summons.attempt, {.stop = true}});
  const auto found = driver_.state().attempts.find(summons.attempt);
  if (found == driver_.state().attempts.end()) return;
  // The attempt as this node is to see it.
  AttemptRecord attempt = found->second;
  const auto own = std::ranges::find(attempt.further, line.node, &Allotment::node);
  if (own == attempt.further.end()) return;
  attempt.granted = own->granted;
  attempt.gpu_ids = own->gpu_ids;
  launch(line, attempt);
}

void Agents::launch(Line& line, const AttemptRecord& attempt) {
  if (auto order = compose(line, attempt)) {
    line.send(*std::move(order));
    line.payload_of = attempt.job;
  } else {
    log::error("cannot launch job {}: {}", raw(attempt.job), order.error().message);
    const Outcome outcome{.reason = Reason::damaged_record,
                          .message = order.error().message,
                          .end_time = wall_clock()};
    driver_.apply(core::AttemptEnded{line.node, {attempt.id, outcome}});
  }
}

Result<link::Launch> Agents::compose(const Line& line, const AttemptRecord& attempt) {
  const sched::Host* host = driver_.state().find(line.node);
  if (host == nullptr) return fail(ErrorCode::not_found, "its node has been removed");
  SweepRow row;
  std::optional<Payload> payload;
  const bool briefed = briefing_.job.record.id == attempt.job;
  if (!briefed || line.payload_of != attempt.job || !briefing_.program.columns.empty()) {
    SHEAF_TRY(archive_.read([&](store::Reader& reader) -> Result<void> {
      if (!briefed) briefing_ = brief(reader, attempt.job);
      if (line.payload_of != attempt.job) payload = reader.payload(attempt.job);
      if (!briefing_.program.columns.empty()) row = reader.sweep_row(attempt.job, attempt.task);
      return {};
    }));
  }
  const bool has_gpus = !host->spec.gpus.empty();
  link::Launch order = launch_of(
      briefing_, attempt, invocation_of(briefing_, attempt, std::move(row), site_name_, has_gpus),
      driver_.state().policy());
  if (const int place = attempt.place_of(line.node).value_or(0); place > 0)
    order.invocation = for_further_node(std::move(order.invocation), place, host->spec.name);
  if (const core::Job* job = host->spec.reads_jobs ? driver_.state().find(attempt.job) : nullptr) {
    const classad::Ad ad = sched::job_ad(job->profile(driver_.state().policy()));
    for (const auto& [name, expr] : ad.attributes()) order.ad.push_back({name, expr.text()});
  }
  order.payload = std::move(payload);
  order.for_owner = sched::is_owned_by(*host, order.user);
  return order;
}

Result<Questions*> Agents::questions_about(const AttemptRecord& attempt) {
  if (attempt.passage) {
    if (const auto line = peers_.line_to(attempt.lead)) return &line->questions;
    return fail(site_is_down(attempt.site));
  }
  const auto line = lines_.find(attempt.lead);
  if (line == lines_.end() || !line->second->joined) return fail(node_is_down(attempt.nodes.at(0)));
  return &line->second->questions;
}

void Agents::ask_log(const AttemptRecord& attempt, link::AskLog ask,
                     std::function<void(link::LogPiece)> then) {
  if (Liaison* liaison = engines_.liaison_of(attempt))
    return liaison->ask_log(attempt.id, ask, std::move(then));
  const auto questions = questions_about(attempt);
  if (!questions) return then({.error = questions.error()});
  ask.attempt = attempt.id;
  (*questions)->ask_log(ask, std::move(then));
}

void Agents::ask_results(const AttemptRecord& attempt,
                         std::function<void(link::ResultsSoFar)> then) {
  if (Liaison* liaison = engines_.liaison_of(attempt))
    return liaison->ask_results(attempt.id, std::move(then));
  const auto questions = questions_about(attempt);
  if (!questions) return then({.error = questions.error()});
  (*questions)->ask_results(attempt.id, std::move(then));
}

void Agents::ask_usage(const AttemptRecord& attempt,
                       std::function<void(std::optional<Usage>)> then) {
  if (const Liaison* liaison = engines_.liaison_of(attempt))
    return then(liaison->usage_of(attempt.id));
  const auto questions = questions_about(attempt);
  if (!questions) return then(std::nullopt);
  (*questions)->ask_usage(attempt.id, std::move(then));
}

void Agents::ask_why(const AttemptRecord* attempt, Impatient<std::string>::Then then) {
  const auto line =
      attempt != nullptr && attempt->passage ? peers_.line_to(attempt->lead) : nullptr;
  if (!line) return then(std::nullopt);
  line->reasons.add(attempt->id, std::move(then));
  line->send(peer::AskWhy{attempt->id});
}

void Agents::refresh_readings(net::Task then) {
  engines_.refresh([this, then = std::move(then)] { refresh_own_readings(then); });
}

void Agents::refresh_own_readings(net::Task then) {
  for (const auto& [node, line] : lines_) {
    const sched::Host* host = line->joined ? driver_.state().find(node) : nullptr;
    if (host == nullptr || host->watch != sched::Watch::off) continue;
    awaiting_readings_.push_back(std::move(then));
    if (awaiting_readings_.size() > 1) return;
    line->send(link::WatchReadings{.on = false});
    readings_deadline_.after(kPatience, [this] { readings_refreshed(); });
    return;
  }
  then();
}

void Agents::readings_refreshed() {
  readings_deadline_.cancel();
  for (const net::Task& then : std::exchange(awaiting_readings_, {})) then();
}

}  // namespace sheaf::site
