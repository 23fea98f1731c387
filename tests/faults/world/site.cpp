// A site's commits, its users and its faults. site_lines.cpp has its links.
#include "faults/world/site.h"

#include <boost/core/demangle.hpp>

namespace sheaf::faults {

Site::Site(Agenda& agenda, Judge& judge, Bug bug, std::string name, Policy policy)
    : agenda_(agenda),
      judge_(judge),
      bug_(bug),
      name_(std::move(name)),
      policy_(std::make_shared<Policy>(std::move(policy))) {}

void Site::start() {
  judge_.note(name_, "starts");
  if (bug_ == Bug::drops_limits && !disk_.nodes.empty()) policy_ = std::make_shared<Policy>();
  is_up_ = true;
  gather(core::restore(state_, disk_.snapshot(), policy_, clock()));
  judge_.restarted(name_, state_, disk_);
  core::SetGrid grid{name_, name_, name_};
  for (const auto& [id, line] : lines_) {
    if (line.peer != nullptr) grid.peers.emplace_back(id, line.peer->name());
  }
  apply(grid);
}

bool Site::is_quiet() const {
  const core::Grid& grid = state_.grid;
  return is_up_ && !is_busy_ && state_.jobs.empty() && state_.attempts.empty() &&
         state_.slots().empty() && state_.reservations.talks.empty() && grid.visits.empty() &&
         grid.holds.empty() && grid.trails.empty() && grid.rounds.empty();
}

void Site::submit(const Actor& actor, Terms terms) {
  if (!is_up_) return;
  core::Submit input{actor, std::make_shared<Submission>(Submission{.terms = terms})};
  for (const Dependency& dependency : terms.dependencies) recall(dependency.on.job, input.history);
  const Result<core::Reply> reply = apply(input);
  if (!reply) return;
  const Task answer = [this, job = reply->job, terms = std::move(terms)] {
    judge_.queued(name_, job, terms);
  };
  bug_ == Bug::answers_before_commit ? answer() : next_.afterwards.push_back(answer);
}

void Site::control(core::Control order) {
  if (!is_up_) return;
  recall(order.target.job, order.history);
  judge_.note(name_, boost::describe::enum_to_string(order.action, ""), raw(order.target.job));
  apply(order);
}

void Site::reserve(const Actor& actor, ReservationRequest request) {
  if (is_up_) apply(core::Reserve{actor, std::make_shared<ReservationRequest>(std::move(request))});
}

void Site::cancel_reservations() {
  for (const auto& [id, record] : std::map(state_.reservations.live))
    apply(core::ControlReservation{{record.user}, std::to_string(raw(id))});
}

void Site::recall(JobId job, core::History& history) const {
  if (state_.find(job) == nullptr && disk_.jobs.contains(job))
    history.push_back(disk_.jobs.at(job));
}

void Site::crash(Duration downtime) {
  if (!is_up_) return;
  judge_.note(name_, "crashes");
  // The commit that was under way may have reached the disk, unbeknown to anybody.
  if (agenda_.one_in(2) && agenda_.now() >= full_until_) write(std::move(writing_.changes));
  drop_all();
  agenda_.after(downtime, [this] { start(); });
}

void Site::set_clock(Duration skew) {
  judge_.note(name_, "has its clock set");
  skew_ = skew;
  if (is_up_) flush_soon();
}

void Site::drop_all() {
  is_up_ = is_busy_ = is_wanted_ = false;
  life_.renew();
  state_ = {};
  next_ = writing_ = {};
  delivering_.clear();
  for (auto& [id, line] : lines_) {
    line.has_joined = false;
    line.route->hang_up(line.end);
  }
}

// So that crashes fall between any two steps, and not only where time passes.
void Site::count_down() {
  if (doom_.first == 0) return;
  --doom_.first;
  if (doom_.first == 0 && agenda_.is_stormy)
    agenda_.after({}, [this, downtime = doom_.second] { crash(downtime); });
}

Result<core::Reply> Site::apply(const core::Input& input) {
  const char* const kind = std::visit([](const auto& it) { return typeid(it).name(); }, input);
  judge_.note(name_, judge_.plot().is_told ? boost::core::demangle(kind) : "", input.index());
  flush_soon();
  core::Effects effects = core::step(state_, input, clock());
  Result<core::Reply> reply = effects.reply;
  gather(std::move(effects));
  return reply;
}

void Site::gather(core::Effects effects) {
  judge_.stepped(name_, state_);
  count_down();
  for (Change& change : effects.changes) {
    if (const auto* event = std::get_if<Event>(&change))
      judge_.note(name_, fmt::format("{} {}: {}", TaskRef{event->job, event->task}.text(),
                                     event->kind, event->message));
    next_.changes.push_back(std::move(change));
  }
  for (core::Message& message : effects.messages) {
    const bool is_hasty = (bug_ == Bug::launches_before_commit &&
                           std::holds_alternative<AttemptRecord>(message.body)) ||
                          (bug_ == Bug::releases_node_before_commit &&
                           std::holds_alternative<link::Stored>(message.body));
    Task send = prepare(std::move(message));
    is_hasty ? send() : next_.afterwards.push_back(std::move(send));
  }
}

void Site::flush_soon() {
  is_wanted_ = true;
  if (!std::exchange(is_busy_, true))
    agenda_.after(agenda_.up_to(2ms), life_.bind([this] { flush(); }));
}

void Site::flush() {
  const AttemptId last = state_.counters.attempt;
  gather(core::step(state_, core::Schedule{}, clock()));
  for (auto at = state_.attempts.upper_bound(last); at != state_.attempts.end(); ++at) {
    if (!at->second.passage && at->second.is_current()) judge_.placed(state_, at->second, clock());
  }
  alarm_.renew();
  if (const auto next = core::next_alarm(state_))
    agenda_.after(std::max(*next - clock(), 1ms),
                  life_.bind(alarm_.bind([this] { flush_soon(); })));
  is_wanted_ = false;
  writing_ = std::exchange(next_, {});
  if (writing_.changes.empty()) return commit();
  agenda_.after(agenda_.lag(30ms), life_.bind([this] { commit(); }));
}

void Site::commit() {
  const Batch batch = std::exchange(writing_, {});
  if (!batch.changes.empty() && agenda_.now() < full_until_) {
    judge_.count("failed commit");
    drop_all();
    return agenda_.after(1s, [this] { start(); });
  }
  write(batch.changes);
  core::forget_stored(state_, batch.changes);
  for (const Task& task : batch.afterwards) task();
  count_down();
  is_busy_ = false;
  if (is_wanted_) flush_soon();
}

void Site::write(std::vector<Change> changes) {
  std::erase_if(changes, [this](const Change& change) {
    const auto* attempt = std::get_if<AttemptRecord>(&change);
    return (bug_ == Bug::forgets_attempts && attempt != nullptr && attempt->outcome) ||
           (bug_ == Bug::forgets_slots && std::holds_alternative<SlotRecord>(change)) ||
           (bug_ == Bug::forgets_visits && std::holds_alternative<VisitRecord>(change));
  });
  disk_.commit(changes);
  if (bug_ == Bug::charges_twice) disk_.commit(changes);
  judge_.stored(name_, disk_, changes);
}

}  // namespace sheaf::faults
