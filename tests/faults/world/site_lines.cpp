// A site's links to its nodes and its peers.
#include "base/json.h"
#include "base/overloaded.h"
#include "faults/world/garble.h"
#include "faults/world/site.h"
#include "model/taming.h"

namespace sheaf::faults {

std::unique_ptr<Route> Site::attach(Node& node) {
  const NodeId id{static_cast<std::uint32_t>(lines_.size() + 1)};
  auto route = std::make_unique<Route>(
      agenda_,
      Route::Party{[&node] { return node.is_up(); }, [&node] { node.linked(true); },
                   [&node] { node.linked(false); }},
      party(id));
  lines_[id] = {.route = route.get(), .node = &node};
  node.hang_up = [way = route.get()] { way->hang_up(kDialler); };
  node.send = [this, id, way = route.get()](link::ToSite message) {
    way->send(kDialler, [this, id, message = std::move(message)] { hear(id, message); });
  };
  return route;
}

std::unique_ptr<Route> Site::dial(Site& peer) {
  const auto own = NodeId(name_.front());
  const auto its = NodeId(peer.name_.front());
  auto route = std::make_unique<Route>(agenda_, party(its), peer.party(own));
  lines_[its] = {.route = route.get(), .end = kDialler, .peer = &peer};
  peer.lines_[own] = {.route = route.get(), .peer = this};
  return route;
}

Route::Party Site::party(NodeId id) {
  return {[this] { return is_up_; },
          [this, id] {
            if (lines_.at(id).peer != nullptr) apply(core::PeerLinked{id});
          },
          [this, id] {
            Line& line = lines_.at(id);
            if (line.peer != nullptr) apply(core::PeerLeft{id});
            if (std::exchange(line.has_joined, false)) apply(core::NodeLeft{id});
          }};
}

Origin Site::origin_of(const AttemptRecord& attempt) const {
  if (disk_.origins.contains(attempt.job)) return disk_.origins.at(attempt.job);
  const core::Job* job = state_.find(attempt.job);
  return {.site_id = name_,
          .job = attempt.job,
          .array = job != nullptr ? job->terms.array : std::nullopt,
          .task = attempt.task,
          .user = attempt.payer.user};
}

std::optional<link::ToAgent> Site::for_agent(const core::Message& message) const {
  const auto launch = [this](const AttemptRecord& attempt) -> std::optional<link::ToAgent> {
    const Origin origin = origin_of(attempt);
    Invocation invocation{.label = attempt.fate == Fate::rehearsal
                                       ? ""
                                       : task_name(origin.site_id, origin.job, origin.task)};
    if (attempt.request.portable) invocation.luggage.emplace();
    return link::Launch{attempt.id,    attempt.job, {.uid = 1000, .gid = 1000},
                        Payload{},     invocation,  {attempt.granted.cpus},
                        attempt.orders};
  };
  return std::visit(Overloaded{launch,
                               []<class Plain>(const Plain& plain) -> std::optional<link::ToAgent> {
                                 if constexpr (std::is_constructible_v<link::ToAgent, Plain>)
                                   return plain;
                                 return std::nullopt;
                               }},
                    message.body);
}

// What is sent goes on the link that there was when the core decided it, or not at all.
Task Site::prepare(core::Message message) {
  if (const auto* end = std::get_if<core::Negotiated>(&message.body))
    return [this, view = end->view] { judge_.reserved(name_, view); };
  if (const auto* fetch = std::get_if<core::FetchInputs>(&message.body)) {
    return [this, job = fetch->job] {
      agenda_.after(agenda_.lag(200ms),
                    life_.bind([this, job] { apply(core::InputsFetched{job}); }));
    };
  }
  const auto found = lines_.find(message.node);
  if (found == lines_.end() || (found->second.node != nullptr && !found->second.has_joined))
    return [] {};
  const Line& line = found->second;
  return
      [this, &line, send = line.route->sender(line.end), message = std::move(message)]() mutable {
        if (line.node != nullptr) {
          if (const auto order = for_agent(message))
            send([&line, order = *order] { line.node->hear(order); });
          return;
        }
        auto& said = std::get<peer::Message>(message.body);
        if (auto* commit = std::get_if<peer::Commit>(&said)) {
          if (!state_.attempts.contains(commit->ticket)) return;
          commit->program = {.arguments = {"job"},
                             .directory = "/",
                             .output = "/dev/null",
                             .luggage = Luggage{},
                             .origin = origin_of(state_.attempts.at(commit->ticket))};
        }
        send([&line, from = NodeId(name_.front()), said] { line.peer->hear(from, said); });
      };
}

template <class Message>
void Site::mishear(Message& message) {
  if (judge_.plot().has_liars && agenda_.is_stormy && agenda_.one_in(3)) {
    garble(message, agenda_);
    judge_.count("lie");
    if (judge_.plot().is_told) judge_.note(name_, "hears " + to_json(message));
  }
  tame(message);
}

void Site::hear(NodeId node, link::ToSite message) {
  mishear(message);
  Line& line = lines_.at(node);
  if (const auto* hello = std::get_if<link::Hello>(&message)) {
    line.has_joined = true;
    // The first shares the site's files.
    apply(core::NodeJoined{
        node,
        *hello,
        {.name = hello->spec.name, .pool = "default", .domain = raw(node) == 1 ? "site" : ""}});
  }
  if (!line.has_joined) return;
  if (const auto* began = std::get_if<link::Began>(&message))
    apply(core::AttemptBegan{node, began->attempt});
  if (const auto* ended = std::get_if<link::Ended>(&message)) deliver({node, *ended});
}

void Site::hear(NodeId peer, peer::Message message) {
  mishear(message);
  if (state_.grid.peers.at(peer).connected == std::holds_alternative<peer::Hello>(message)) return;
  judge_.note(name_, std::visit([](const auto& it) { return it.kType; }, message), raw(peer));
  auto* report = std::get_if<peer::Report>(&message);
  std::optional<link::Ended> ended;
  if (report != nullptr && report->outcome) {
    ended = {report->ticket, std::exchange(report->outcome, std::nullopt).value_or(Outcome{})};
    ended->outcome.end_time = clock() - report->since_end;
  }
  apply(core::PeerSaid{peer, std::move(message)});
  if (ended) deliver({peer, *std::move(ended)});
}

// Results take a while to reach their directory, and the core hears of the end only then.
void Site::deliver(core::AttemptEnded end) {
  const AttemptId id = end.ended.attempt;
  const bool is_accepted = state_.accepts_result(end.node, id);
  if (!is_accepted) end.ended.outcome.results.clear();
  if (end.ended.outcome.results.empty() || !state_.attempts.at(id).request.portable ||
      state_.jobs.at(state_.attempts.at(id).job).is_visitor())
    return void(apply(end));
  if (!delivering_.insert(id).second) return;
  agenda_.after(agenda_.lag(100ms), life_.bind([this, id, end] {
    delivering_.erase(id);
    apply(end);
  }));
}

}  // namespace sheaf::faults
