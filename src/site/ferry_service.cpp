// ferry_service.cpp: the part of Ferry that serves this site's passages, and probes links.

#include <fmt/core.h>

#include "base/enum.h"
#include "files/wire.h"
#include "net/probe.h"
#include "site/ferry.h"

namespace sheaf::site {

using peer::Errand;

Route Ferry::route() {
  return {"GET",
          std::string(peer::kChannelPath),
          {Role::peer},
          std::bind_front(&Ferry::take_call, this)};
}

Result<void> Ferry::take_call(const Call& call) {
  SHEAF_TRY(call.check_upgrade());
  const NodeId peer = call.node.value_or(NodeId{});
  if (const auto number = SHEAF_TRY(call.number("call"))) {
    call.exchange->upgrade([this, peer, number = *number](net::Channel channel) {
      if (const auto line = the_.links.line_to(peer))
        line->harbour->arrived(number, std::move(channel));
    });
    return {};
  }
  const auto errand = named<Errand>(call.parameter("errand").value_or(""));
  if (!errand) return invalid("this version of Sheaf does not know that errand");
  const auto ticket = static_cast<AttemptId>(SHEAF_TRY(call.number("ticket")).value_or(0));
  call.exchange->upgrade([this, peer, errand = *errand, ticket](net::Channel upgraded) {
    const auto channel = std::make_shared<net::Channel>(std::move(upgraded));
    serve(peer, errand, ticket, [channel] { return std::move(*channel); }, channel->leash());
  });
  return {};
}

void Ferry::call_back(const PeerLinks::Line& line, const peer::CallBack& ask) {
  serve(line.peer, ask.errand, ask.ticket,
        std::bind_front(&Harbour::call_back, line.harbour, ask.call), {});
}

Result<Staging::Transfer> Ferry::transfer_for(NodeId peer, Errand errand, AttemptId ticket) {
  if (errand == Errand::probe) return net::answer_probe;
  const core::SiteState& state = the_.driver.state();
  const AttemptRecord* attempt =
      state.accepts_result(peer, ticket) ? &state.attempts.at(ticket) : nullptr;
  if (attempt == nullptr || !attempt->passage || !attempt->passage->committed) {
    return fail(ErrorCode::conflict, "its home no longer expects it of this site");
  }
  if (errand == Errand::inputs) return the_.staging.giver(peer, ticket);
  // The names of its results may depend on where it ran, and the report of that is still on the
  // link.
  if (attempt->is_queued()) return fail(ErrorCode::unreachable, "it is not known to have started");
  return the_.staging.taker(peer, ticket, errand == Errand::results, std::make_shared<Digest>());
}

void Ferry::serve(NodeId peer, Errand errand, AttemptId ticket, const Dial& dial,
                  const net::Leash& leash) {
  const auto talk = [dial = errand == Errand::probe ? dial : metered(peer, dial),
                     transfer = transfer_for(peer, errand, ticket)]() -> Result<void> {
    net::Channel channel = SHEAF_TRY(dial());
    if (transfer) return (*transfer)(channel);
    if (transfer.error().code == ErrorCode::unreachable) return {};
    return files::Wire(channel).conclude(fail(transfer.error()));
  };
  the_.storage.crew().run(
      fmt::format("{} of passages at {}", name_of(errand), raw(peer)), talk,
      [this, errand](const Result<void>& /*done*/) {
        if (errand != Errand::probe) the_.storage.collect_later();
      },
      leash);
}

void Ferry::probe(const PeerLinks::Line& line) {
  const auto measure = [harbour = line.harbour]() -> Result<LinkSpeed> {
    net::Channel channel = SHEAF_TRY(harbour->open(Errand::probe, {}));
    return net::probe(channel);
  };
  the_.storage.crew().run("probes", measure,
                          [this, peer = line.peer](const Result<LinkSpeed>& speed) {
                            if (speed) note_speed(peer, *speed);
                          });
}

}  // namespace sheaf::site
