#include "site/nodes.h"

#include <fmt/core.h>

#include "base/enum.h"
#include "base/log.h"
#include "base/text.h"
#include "core/node_views.h"
#include "site/departure.h"

namespace sheaf::site {

std::vector<Route> Nodes::routes() {
  std::vector<Route> all{
      {"GET", "/v1/nodes", {Role::user}, std::bind_front(&Nodes::list, this)},
      {"GET", "/v1/nodes/{name}", {Role::user}, std::bind_front(&Nodes::show, this)},
      {"POST", "/v1/link/leave", {Role::node}, std::bind_front(&Nodes::leave, this)}};
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<NodeAction>>([&](auto action) {
    all.push_back({"POST",
                   fmt::format("/v1/nodes/{{name}}/{}", action.name),
                   {Role::administrator},
                   std::bind_front(&Nodes::control, this, action.value)});
  });
  return all;
}

Result<void> Nodes::list(const Call& call) {
  agents_.refresh_readings([this, call] {
    call.answer<std::vector<NodeView>>(core::node_views(driver_.state(), wall_clock()));
  });
  return {};
}

Result<void> Nodes::show(const Call& call) {
  agents_.refresh_readings([this, call] {
    const core::SiteState& state = driver_.state();
    call.answer(core::node_named(state, call.word).map([&](const sched::Host* host) {
      return core::node_detail(state, *host, wall_clock());
    }));
  });
  return {};
}

Result<void> Nodes::control(NodeAction action, const Call& call) {
  // One whose agent never dialled has a certificate all the same.
  if (const auto member = action == NodeAction::remove ? gate_.node_named(call.word) : std::nullopt;
      member && !driver_.state().hosts.contains(*member)) {
    SHEAF_TRY(gate_.revoke(*member));
    call.audit("node.remove", call.word);
    call.answer<NodeReceipt>(NodeReceipt{.name = call.word, .action = action});
    return {};
  }
  const sched::Host* host = SHEAF_TRY(core::node_named(driver_.state(), call.word));
  const NodeId node = host->id;
  NodeReceipt receipt{.name = host->spec.name, .action = action};
  const NodeOptions options = SHEAF_TRY(call.body<NodeOptions>());
  const core::Reply reply =
      SHEAF_TRY(driver_.apply(core::ControlNode{call.actor, action, call.word, options}));
  call.audit(fmt::format("node.{}", name_of(action)), receipt.name,
             action == NodeAction::move ? "to pool " + options.pool : options.reason);
  receipt.tasks = reply.tasks;
  for (const Error& warning : reply.warnings) receipt.notes.push_back(warning.message);

  driver_.when_stored([this, call, node, receipt, options](Result<void> done) {
    if (done) {
      log::info("{} asked to {} node {}{}", call.actor.user.name, name_of(receipt.action),
                receipt.name, options.reason.empty() ? "" : ": " + printable(options.reason));
    }
    // Only now, so that the node has been told to stop what it runs.
    if (done && receipt.action == NodeAction::remove) {
      done = gate_.revoke(node, call.exchange.get());
      agents_.drop(node);
    }
    call.answer(done.map([&] { return receipt; }));
  });
  return {};
}

// The certificate says which node, so none can remove another.
Result<void> Nodes::leave(Call call) {
  const sched::Host* host = call.node ? driver_.state().find(*call.node) : nullptr;
  if (host == nullptr)
    return fail(ErrorCode::not_found, "the site has no record of this node",
                "`sheaf up` gives it one");
  call.word = host->spec.name;
  call.actor = owner_of(*host);
  return control(NodeAction::remove, call);
}

}  // namespace sheaf::site
