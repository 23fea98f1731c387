#include "site/envoy.h"

#include "base/log.h"
#include "base/overloaded.h"
#include "broker/hospitality.h"
#include "core/engine_views.h"
#include "core/explain.h"
#include "files/cargo.h"
#include "model/sealing.h"
#include "sched/pace.h"

namespace sheaf::site {
namespace {

// For an answer that comes later, and is worthless on any other link.
auto sender_on(const Envoy::Line& line) {
  return [weak = std::weak_ptr(line)](const peer::Message& message) {
    if (const auto own = weak.lock()) own->send(message);
  };
}

}  // namespace

net::Task Envoy::prepare(core::Message& message) {
  if (const auto* fetch = std::get_if<core::FetchInputs>(&message.body)) {
    return [this, job = fetch->job] { the_.ferry.fetch_inputs(job); };
  }
  auto* said = std::get_if<peer::Message>(&message.body);
  if (said == nullptr) return {};
  return [this, weak = std::weak_ptr(the_.links.line_to(message.node)),
          said = std::move(*said)]() mutable {
    if (const Line line = weak.lock()) send(line, std::move(said));
  };
}

void Envoy::send(const Line& line, peer::Message message) {
  std::visit(Overloaded{[&](peer::Ask& it) { send_ask(line, std::move(it)); },
                        [&](peer::Commit& it) { send_commit(line, it.ticket); },
                        [&](peer::Report& it) { send_report(line, std::move(it)); },
                        [&](auto& /*whole*/) { line->send(message); }},
             message);
}

void Envoy::send_ask(const Line& line, peer::Ask ask) {
  const core::Job* job = ask.cargo_of ? the_.driver.state().find(ask.cargo_of->job) : nullptr;
  if (job == nullptr) return line->send(ask);
  const Program program =
      the_.archive
          .read([&](store::Reader& reader) -> Result<Program> { return reader.program(job->id()); })
          .value_or(Program{});
  const auto weigh =
      [&depot = the_.storage.depot(), &known = the_.storage.catalogues(), owner = job->record.user,
       tree =
           program.envelope.empty() ? program.luggage.value_or(Luggage{}).inputs : program.envelope,
       task = program.origin ? program.origin->task
                             : ask.cargo_of.value_or(TaskRef{}).task]() -> Result<Cargo> {
    const Depot::Lease lease(depot, owner);
    return files::cargo_of(SHEAF_TRY(known.read(lease.blobs(), tree))->part_for(task));
  };
  the_.storage.crew().run(
      "cargo", weigh,
      [send = sender_on(line), ask = std::move(ask)](const Result<Cargo>& cargo) mutable {
        ask.cargo = cargo.value_or(Cargo{});
        send(std::move(ask));
      });
}

void Envoy::send_commit(const Line& line, AttemptId ticket) {
  const core::SiteState& state = the_.driver.state();
  if (!state.attempts.contains(ticket)) return;
  const AttemptRecord& attempt = state.attempts.at(ticket);
  const auto commit = the_.archive.read([&](store::Reader& reader) -> Result<peer::Commit> {
    const Briefing briefing = brief(reader, attempt.job);
    Submission job{.program = briefing.program};
    Program& program = job.program;
    if (!program.origin) program.origin = origin_of(state.grid.id, briefing.job, attempt);
    if (program.luggage && !attempt.resumption.inputs.empty())
      program.luggage->inputs = attempt.resumption.inputs;
    if (!program.columns.empty()) job.rows = {reader.sweep_row(attempt.job, attempt.task)};
    std::optional<Payload> payload;
    if (line->payload_sent != attempt.job)
      payload = program.envelope.empty() ? reader.payload(attempt.job) : Payload{};
    if (!program.envelope.empty()) job = closed(job);
    return peer::Commit{ticket, std::move(job.program), std::move(payload), std::move(job.rows)};
  });
  if (commit) {
    line->payload_sent = attempt.job;
    return line->send(*commit);
  }
  log::error("cannot hand over job {}: {}", raw(attempt.job), commit.error().message);
  the_.driver.apply(core::AttemptEnded{line->peer,
                                       {ticket,
                                        {.reason = Reason::damaged_record,
                                         .message = commit.error().message,
                                         .end_time = wall_clock()}}});
}

void Envoy::send_report(const Line& line, peer::Report report) {
  if (!report.outcome || !report.job) return line->send(report);
  if (!report.outcome->results.empty()) {
    peer::Report ahead = report;
    ahead.outcome.reset();
    line->send(ahead);
  }
  const JobId job = *report.job;
  the_.ferry.send_home(job, std::move(report));
}

void Envoy::hear(const Line& line, peer::Message message) {
  const auto found = the_.driver.state().grid.peers.find(line->peer);
  if (found == the_.driver.state().grid.peers.end()) return;
  const core::Peer& peer = found->second;
  if (peer.connected == std::holds_alternative<peer::Hello>(message)) return;
  const auto pass_on = [&](core::PeerSaid said) {
    said.peer = line->peer;
    said.message = std::move(message);
    the_.driver.apply(std::move(said));
  };
  std::visit(Overloaded{
                 [&](const peer::Hello& /*hello*/) {
                   pass_on({});
                   if (line->has_dialled) the_.ferry.probe(*line);
                 },
                 [&](const peer::Ask& it) {
                   auto said = about_user(peer, it.card, it.cargo);
                   said ? pass_on(*std::move(said))
                        : line->send(peer::Quote{.question = it.question,
                                                 .offers = {{.objection = said.error().message}}});
                 },
                 [&](const peer::Offer& it) {
                   auto said = about_user(peer, it.card, {});
                   said ? pass_on(*std::move(said))
                        : line->send(peer::Decline{it.ticket, said.error().message});
                 },
                 [&](const peer::Book& it) {
                   auto said = about_user(peer, it.card, {});
                   said ? pass_on(*std::move(said))
                        : line->send(peer::Kept{.reservation = it.reservation,
                                                .part = it.part,
                                                .why = said.error().message,
                                                .question = it.question});
                 },
                 [&](peer::Commit& it) {
                   it.payload = line->payload_heard = it.payload.value_or(line->payload_heard);
                   pass_on({});
                 },
                 [&](peer::Report& it) { hear_report(line->peer, std::move(it)); },
                 [&](const peer::CallBack& it) { the_.ferry.call_back(*line, it); },
                 [&](const link::AskLog& it) { answer(line, it); },
                 [&](const link::AskResults& it) { answer(line, it); },
                 [&](const link::AskUsage& it) { answer(line, it); },
                 [&](const peer::AskWhy& it) { answer(line, it); },
                 [&](const peer::Why& it) { line->reasons.tell(it.ticket, it.message); },
                 [&](link::Relay& it) { the_.consoles.hear(line->peer, std::move(it)); },
                 [&](link::LogPiece& it) { line->questions.hear(std::move(it)); },
                 [&](link::ResultsSoFar& it) { line->questions.hear(std::move(it)); },
                 [&](link::UsageReport& it) { line->questions.hear(it.attempt, it.usage); },
                 [&](const auto& /*plain*/) { pass_on({}); },
             },
             message);
}

Result<core::PeerSaid> Envoy::about_user(const core::Peer& peer, const peer::Card& card,
                                         const Cargo& cargo) {
  core::PeerSaid said;
  if (const std::string* account =
          broker::account_for(the_.driver.state().policy().for_peer(peer.name), card)) {
    said.account = SHEAF_TRY(the_.gate.actor_with_account(*account));
  }
  const User user = said.account ? said.account->user : broker::guest_from(peer, card.user);
  if (cargo.bytes > 0)
    said.cached_bytes = files::cached_bytes(cargo, the_.storage.depot().blobs_of(user));
  return said;
}

// As with a node, the results are put in place before the core hears of the end.
void Envoy::hear_report(NodeId peer, peer::Report report) {
  std::optional<Outcome> outcome = std::exchange(report.outcome, std::nullopt);
  const link::Ended ended{report.ticket, outcome.value_or(Outcome{})};
  const Duration since_end = sched::scaled(report.since_end, 1);
  the_.driver.apply(core::PeerSaid{peer, std::move(report)});
  if (!outcome) return;
  core::AttemptEnded end{peer, ended};
  end.ended.outcome.end_time = wall_clock() - since_end;
  the_.deliveries.take(std::move(end));
}

const AttemptRecord* Envoy::attempt_of(const Line& line, AttemptId ticket) const {
  const core::SiteState& state = the_.driver.state();
  const core::Visit* visit = state.grid.visit({line->peer, ticket});
  return visit != nullptr ? state.attempt_of({visit->job}) : nullptr;
}

void Envoy::answer(const Line& line, const link::AskLog& ask) {
  const auto reply = [send = sender_on(line), question = ask.question](Result<LogSlice> slice) {
    send(slice ? link::LogPiece{question, std::move(slice->bytes), slice->size_bytes}
               : link::LogPiece{.question = question, .error = slice.error()});
  };
  const core::Visit* visit = the_.driver.state().grid.visit({line->peer, ask.attempt});
  if (visit == nullptr || ask.offset < 0) return reply(LogSlice{});
  if (const auto begun = the_.returns.read_visitors_log(visit->job, ask, reply); !begun)
    reply(fail(begun.error()));
}

void Envoy::answer(const Line& line, const link::AskResults& ask) {
  const auto reply = [send = sender_on(line), question = ask.question](link::ResultsSoFar answer) {
    answer.question = question;
    send(std::move(answer));
  };
  const AttemptRecord* attempt = attempt_of(line, ask.attempt);
  if (attempt == nullptr) return reply({});
  the_.agents.ask_results(
      *attempt, [this, reply, job = attempt->job](const link::ResultsSoFar& answer) {
        if (answer.results.empty()) return reply(answer);
        the_.ferry.send_snapshot(job, answer.results, [reply, answer](const Result<void>& sent) {
          reply(sent ? answer : link::ResultsSoFar{.error = sent.error()});
        });
      });
}

void Envoy::answer(const Line& line, const link::AskUsage& ask) {
  const AttemptRecord* attempt = attempt_of(line, ask.attempt);
  if (attempt == nullptr) return;
  the_.agents.ask_usage(*attempt,
                        [send = sender_on(line), ticket = ask.attempt](std::optional<Usage> usage) {
                          if (usage) send(link::UsageReport{ticket, *usage});
                        });
}

void Envoy::answer(const Line& line, const peer::AskWhy& ask) {
  const core::SiteState& state = the_.driver.state();
  const core::Visit* visit = state.grid.visit({line->peer, ask.ticket});
  const core::Job* job = visit != nullptr ? state.find(visit->job) : nullptr;
  if (job == nullptr || !is_waiting(job->record.standing.state))
    return line->send(peer::Why{ask.ticket});
  // A gateway asks in its turn.
  the_.agents.ask_why(
      core::lodged_attempt(state, *job, std::nullopt),
      [send = sender_on(line), ticket = ask.ticket,
       here = core::explain_wait(state, *job, std::nullopt, wall_clock()).message](
          const std::optional<std::string>& beyond) {
        send(peer::Why{ticket, beyond ? fmt::format("{}: {}", here, *beyond) : here});
      });
}

}  // namespace sheaf::site
