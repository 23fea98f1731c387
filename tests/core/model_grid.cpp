#include "core/model_grid.h"

namespace sheaf::core {
namespace {

NodeId id_of(char site) { return NodeId{static_cast<std::uint32_t>(site)}; }

}  // namespace

ModelGrid::ModelGrid(const std::vector<std::string>& links, std::string_view gateways) {
  for (const std::string& link : links) {
    members_[link[0]].links[link[1]] = members_[link[1]].links[link[0]] = 0;
  }
  for (auto& [name, member] : members_) {
    if (gateways.find(name) == std::string_view::npos) member.node.emplace(kNode);
    introduce(name);
  }
  settle();
}

std::string ModelGrid::names() const {
  std::string all;
  for (const auto& [name, member] : members_) all += name;
  return all;
}

void ModelGrid::introduce(char name) {
  SetGrid grid{.id = {name}, .name = {name}, .certificate = {name}};
  for (const auto& [peer, link] : members_.at(name).links)
    grid.peers.emplace_back(id_of(peer), std::string{peer});
  apply(name, grid);
  work(name);
}

void ModelGrid::set_policy(char name, Policy policy) {
  site(name).policy = std::make_shared<Policy>(std::move(policy));
  apply(name, SetPolicy{site(name).policy});
}

void ModelGrid::set_score(char name, double score) {
  NodeSpec spec = node_spec(kNode);
  spec.benchmarks = {{"stream", score}};
  apply(name, NodeJoined{kNode, {.spec = spec, .incarnation = "0"}, kLocal});
}

Result<Reply> ModelGrid::apply(char name, const Input& input) {
  Member& member = members_.at(name);
  ++activity_;
  auto reply = member.site.apply(input);
  member.next.resize(member.site.unsent(), member.links);
  return reply;
}

void ModelGrid::pass_time(Duration time) {
  for (auto& [name, member] : members_) member.site.now += time;
}

void ModelGrid::write(char name) {
  Member& member = members_.at(name);
  if (!std::exchange(member.is_writing, !member.is_writing)) {
    member.site.seal();
    member.writing = std::exchange(member.next, {});
    member.writing.push_back(member.links);  // For those of the pass itself.
    return;
  }
  const Effects landed = member.site.land();
  activity_ += landed.messages.size();
  for (const Change& change : landed.changes) {
    if (const auto* event = std::get_if<Event>(&change)) ++seen[event->kind];
    const auto* content = std::get_if<JobContent>(&change);
    if (content == nullptr) continue;
    if (const auto& origin = content->submission->program.origin)
      member.origins[content->job] = *origin;
  }
  for (std::size_t at = 0; at < landed.messages.size(); ++at) {
    send(name, landed.messages[at], member.writing[std::min(at, member.writing.size() - 1)]);
  }
}

Origin ModelGrid::origin_of(char name, const AttemptRecord& attempt) const {
  const auto& origins = members_.at(name).origins;
  if (origins.contains(attempt.job)) return origins.at(attempt.job);
  const Job* job = members_.at(name).site.state.find(attempt.job);
  return {.site_id = {name},
          .job = attempt.job,
          .array = job != nullptr ? job->terms.array : std::nullopt,
          .task = attempt.task,
          .user = "ann"};
}

void ModelGrid::send(char from, const Message& message, const Links& links) {
  Member& member = members_.at(from);
  if (const auto* planned = std::get_if<Planned>(&message.body)) {
    plans[planned->number] = planned->offers;
  } else if (const auto* end = std::get_if<Negotiated>(&message.body)) {
    answers[{from, end->view.id}] = end->view;
  } else if (const auto* heir = std::get_if<Inherit>(&message.body)) {
    ++seen["inherit " + std::to_string(raw(heir->job))];
  } else if (const auto* fetch = std::get_if<FetchInputs>(&message.body)) {
    member.fetches.insert(fetch->job);
  } else if (const auto* said = std::get_if<peer::Message>(&message.body)) {
    const char to = static_cast<char>(raw(message.node));
    if (links.at(to) == 0 || links.at(to) != member.links.at(to)) return;
    peer::Message& sent = member.outboxes[to].emplace_back(*said);
    ++seen[std::string(std::visit([](const auto& it) { return it.kType; }, sent))];
    auto* commit = std::get_if<peer::Commit>(&sent);
    if (commit == nullptr) return;
    commit->program = {
        .arguments = {"job"}, .directory = "/", .output = "/dev/null", .luggage = Luggage{}};
    // It may have been given up since, by force.
    const auto& attempts = member.site.state.attempts;
    if (attempts.contains(commit->ticket))
      commit->program.origin = origin_of(from, attempts.at(commit->ticket));
  } else if (member.node) {
    if (const auto* launch = std::get_if<AttemptRecord>(&message.body)) {
      const Origin origin = origin_of(from, *launch);
      launches_[{origin.site_id.at(0), origin.job, origin.task}].emplace(from, launch->id);
    }
    member.node->inbox.push_back(message);
  }
}

void ModelGrid::crash(char name) {
  Member& member = members_.at(name);
  for (const auto& [peer, link] : member.links) cut(peer, name, false);
  for (auto& [peer, link] : member.links) link = 0;
  if (member.node) member.node->hang_up();
  member.is_writing = false;
  member.next.clear();
  member.fetches.clear();
  member.site.crash();
  member.site.reload();
  introduce(name);
}

void ModelGrid::cut(char one, char other, bool noticed) {
  members_.at(one).outboxes[other].clear();
  members_.at(other).outboxes[one].clear();
  if (std::exchange(members_.at(one).links.at(other), 0) != 0) apply(one, PeerLeft{id_of(other)});
  if (noticed) cut(other, one, false);
}

void ModelGrid::carry(char from, char to, std::size_t messages) {
  Member& sender = members_.at(from);
  Member& hearer = members_.at(to);
  if (!sender.links.contains(to)) return;
  if (sender.links.at(to) == 0 || sender.links.at(to) != hearer.links.at(from)) {
    cut(from, to);
    sender.links.at(to) = hearer.links.at(from) = ++last_link_;
    apply(from, PeerLinked{id_of(to)});
    apply(to, PeerLinked{id_of(from)});
  }
  for (auto& outbox = sender.outboxes[to]; messages > 0 && !outbox.empty(); --messages) {
    apply(to, PeerSaid{id_of(from), outbox.front()});
    outbox.pop_front();
  }
}

void ModelGrid::work(char name) {
  Member& member = members_.at(name);
  for (const JobId job : std::exchange(member.fetches, {})) apply(name, InputsFetched{job});
  if (!member.node) return;
  ModelNode& node = *member.node;
  if (!node.linked) node.dial();
  while (!node.inbox.empty()) node.read_one();
  for (const Input& input : std::exchange(node.outbox, {})) apply(name, input);
}

void ModelGrid::end_one(char name, std::size_t pick) {
  if (auto& node = members_.at(name).node) node->end_one(pick, {}, site(name).now);
}

void ModelGrid::settle(std::string_view down) {
  const auto is_down = [&](char name) { return down.find(name) != std::string_view::npos; };
  for (int round = 0;; ++round) {
    ASSERT_LT(round, 200) << "the sites never stop talking";
    const std::size_t before = activity_;
    for (auto& [name, member] : members_) {
      work(name);
      if (member.is_writing) write(name);
      write(name);
      write(name);
      for (const auto& [peer, link] : member.links) {
        if (!is_down(name) && !is_down(peer)) carry(name, peer, SIZE_MAX);
      }
    }
    if (activity_ == before) return;
  }
}

bool ModelGrid::is_quiet() const {
  return std::ranges::all_of(members_, [](const auto& entry) {
    const SiteState& state = entry.second.site.state;
    return state.jobs.empty() && state.attempts.empty() && state.grid.visits.empty() &&
           state.grid.trails.empty() && (!entry.second.node || entry.second.node->idle());
  });
}

std::string ModelGrid::launches(char home, JobId job, TaskIndex task) const {
  std::string sites;
  const auto found = launches_.find({home, job, task});
  if (found == launches_.end()) return sites;
  for (const auto& [site, attempt] : found->second) sites += site;
  return sites;
}

}  // namespace sheaf::core
