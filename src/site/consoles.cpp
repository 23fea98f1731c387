#include "site/consoles.h"

#include <fmt/core.h>

#include "core/control.h"
#include "site/agents.h"

namespace sheaf::site {

Consoles::Consoles(net::Loop& loop, Driver& driver, Agents& agents, PeerLinks& peers, Seconds grace,
                   net::HttpServer::Handler api)
    : loop_(loop),
      driver_(driver),
      agents_(agents),
      peers_(peers),
      grace_(grace),
      hatches_(
          loop,
          [this](AttemptId id, Frame frame) {
            const auto attempt = driver_.state().attempts.find(id);
            if (attempt != driver_.state().attempts.end())
              to_keeper(&attempt->second, std::move(frame));
          },
          std::move(api)) {}

Route Consoles::route() {
  return {"GET", "/v1/jobs/{id}/console", {Role::user}, std::bind_front(&Consoles::attach, this)};
}

void Consoles::job_changed(JobId id) {
  const core::Job* job = driver_.state().find(id);
  if (job == nullptr || !job->terms.request.interactive || job->is_visitor()) return;
  if (job->ended()) {
    if (consoles_.contains(id) && consoles_.at(id).client) consoles_.at(id).client->flush();
    consoles_.erase(id);
  } else if (consoles_.try_emplace(id, loop_).second) {
    await_client(id);
  }
}

void Consoles::await_client(JobId id) {
  Console& console = consoles_.at(id);
  console.client.reset();
  console.grace.after(grace_, [this, id] {
    const core::Job* job = driver_.state().find(id);
    if (job == nullptr) return void(consoles_.erase(id));
    Actor actor{job->record.user};
    actor.user.name = fmt::format("the site, after {} without its client", in_words(grace_));
    // Again, in case this cannot be stored.
    await_client(id);
    if (!job->record.cancelled) driver_.apply(core::Control{.actor = actor, .target = {id}});
  });
}

Result<void> Consoles::attach(const Call& call) {
  const JobId id = call.ref.job;
  const core::Job* job = driver_.state().find(id);
  if (job == nullptr || !consoles_.contains(id)) {
    return fail(ErrorCode::conflict,
                fmt::format("job {} is not an interactive job that is under way", raw(id)));
  }
  // Not even an administrator may type into it.
  if (!call.actor.user.is(job->record.user)) return core::not_yours(call.ref, job->record.user);
  SHEAF_TRY(call.check_upgrade());
  if (!call.exchange->account) call.exchange->patience = std::max(grace_, Seconds{10});
  call.exchange->upgrade([this, id](net::Channel channel) {
    if (!consoles_.contains(id)) return;
    const auto on_message = [this, id](std::string_view line) {
      consoles_.at(id).has_spoken = true;
      if (auto frame = from_json<Frame>(line); frame && !frame->is_call)
        to_keeper(driver_.state().attempt_of({id}), *std::move(frame));
    };
    Console& console = consoles_.at(id);
    console.grace.cancel();
    console.has_spoken = false;
    console.client = std::make_unique<net::Link>(
        loop_, std::move(channel),
        net::Link::Handlers{on_message, [this, id] { await_client(id); }});
  });
  return {};
}

void Consoles::to_keeper(const AttemptRecord* attempt, Frame frame) {
  if (attempt == nullptr || !(attempt->request.interactive || frame.is_call)) return;
  link::Relay relay{attempt->id, std::move(frame), true};
  if (!attempt->passage) return agents_.relay(*attempt, std::move(relay));
  if (const auto line = peers_.line_to(attempt->lead)) line->send(std::move(relay));
}

void Consoles::hear(NodeId from, link::Relay relay) {
  const core::SiteState& state = driver_.state();
  if (relay.to_keeper) {
    if (const core::Visit* visit = state.grid.visit({from, relay.attempt}))
      to_keeper(state.attempt_of({visit->job}), std::move(relay.frame));
    return;
  }
  const auto attempt = state.attempts.find(relay.attempt);
  if (attempt == state.attempts.end() || attempt->second.lead != from ||
      !attempt->second.is_current()) {
    return;
  }
  if (const core::Visit* visit = state.grid.visit(attempt->second.job)) {
    relay.attempt = visit->ticket;
    if (const auto line = peers_.line_to(visit->peer)) return line->send(std::move(relay));
    if (relay.frame.is_call) to_keeper(&attempt->second, hang_up_on(relay.frame));
    return;
  }
  if (relay.frame.is_call) return hatches_.hear(attempt->first, relay.frame);
  const auto console = consoles_.find(attempt->second.job);
  if (console != consoles_.end() && console->second.client && console->second.has_spoken)
    console->second.client->send(to_json(relay.frame));
}

}  // namespace sheaf::site
