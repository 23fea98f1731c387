#include "core/awards.h"

#include <fmt/core.h>

#include <algorithm>

#include "broker/delivery.h"
#include "broker/hospitality.h"
#include "core/allocations.h"
#include "core/lodging.h"
#include "core/passages.h"
#include "core/quotes.h"

namespace sheaf::core {
namespace {

using namespace std::chrono_literals;
using broker::Bid;

// Reviews grow rarer as a job waits, so their number is the logarithm of its wait. Idle sites do
// not wait for one.
constexpr Duration kSoonestReview = 2s;
constexpr Duration kLongestFirstReview = 30min;
constexpr int kReviewsOfAWait = 4;

Subject subject_of(const Turn& turn, const Job& job, const Round& round) {
  return {&job.record.user, &job.terms, round.ask.card.run, waiting_since(turn.state, job),
          job.id()};
}

void review_later(Turn& turn, Trail& trail, const Round& round, const Bid& present) {
  const Duration wait = present.offer.delivery.value_or(Delivery{}).wait;
  trail.next_review = turn.now + std::max({kSoonestReview, round.ask.card.waited,
                                           std::min(wait / kReviewsOfAWait, kLongestFirstReview)});
  turn.state.grid.review_by(trail.next_review);
}

// A peer that has tasks of the job waiting gets more only as it starts those.
void drop_backed_up(const SiteState& state, const Job& job, std::vector<Bid>& bids) {
  std::set<NodeId> backed_up;
  job.queued.for_each([&](TaskIndex task) {
    backed_up.insert(state.attempts.at(job.task_records.at(task).latest).lead);
  });
  std::erase_if(bids, [&](const Bid& bid) {
    const auto& delivery = bid.offer.delivery;
    return delivery && backed_up.contains(bid.peer) &&
           delivery->wait > std::max<Duration>(delivery->run, 1s);
  });
}

// The jobs next to one that has left may well gain too.
void follow_with_neighbours(SiteState& state, JobId gone) {
  const sched::Shape* shape = state.backlog.shape_of(gone);
  if (shape == nullptr || shape->ready.size() < 2) return;
  const auto own = shape->ready.find(gone);
  state.grid.due.insert(
      (std::next(own) == shape->ready.end() ? std::prev(own) : std::next(own))->first);
}

std::optional<Duration> time_here(const Bid& own, const broker::Starts& starts, std::int64_t task) {
  if (!own.offer.delivery) return std::nullopt;
  const Duration total = own.offer.delivery->total() + (starts.of(task) - starts.of(0));
  // More than that is no estimate, but a job with no limit in the way.
  return total < std::chrono::years{1} ? std::optional(total) : std::nullopt;
}

void place(Turn& turn, Job& job, Trail& trail, Round& round) {
  const std::int64_t tasks = std::min(turn.ready_tasks(job), affordable_tasks(turn.state, job));
  if (tasks == 0) return;
  const Brokerage aim = turn.state.policy().broker;
  const Quoted here = quote(turn, subject_of(turn, job, round), tasks);
  const Bid own = own_bid(turn.state, job.terms.request, here.offer);
  drop_backed_up(turn.state, job, round.bids);
  const bool is_settled = trail.own && !job.is_array();
  const auto awards = broker::award(round.bids, {&own, &here.starts, is_settled}, tasks, aim);
  if (!job.is_array() && !awards.empty()) follow_with_neighbours(turn.state, job.id());
  // The tasks that leave would have been the last to start here.
  for (std::int64_t last = tasks; const broker::Award& award : awards)
    start_passage(turn, job, award, round.ask.card, trail.puller,
                  time_here(own, here.starts, --last));

  review_later(turn, trail, round, own);
  trail.offers.clear();
  if (std::ssize(awards) == tasks) return trail.own.reset();
  if (!trail.own) {
    trail.own = own.offer.delivery;
    trail.own_time = turn.now;
  }
  for (Bid& bid : round.bids) trail.offers.emplace_back(std::move(bid.offer)).later_waits = {};
}

void move(Turn& turn, Job& job, Trail& trail, Round& round) {
  AttemptRecord* found = turn.state.find(round.lodged.value_or(AttemptId{}));
  if (found == nullptr || !found->is_queued() || !found->is_current()) return;
  AttemptRecord& attempt = *found;
  const NodeId holder = attempt.passage ? attempt.lead : NodeId{};
  const Brokerage aim = turn.state.policy().broker;
  Subject subject = subject_of(turn, job, round);
  // It would come back behind the array's other tasks.
  subject.job.reset();
  round.bids.push_back(
      own_bid(turn.state, job.terms.request,
              attempt.passage ? quote(turn, subject, 1).offer : quote(turn, attempt, subject.run)));
  broker::sort_bids(round.bids, aim);
  const auto present = std::ranges::find(round.bids, holder, &Bid::peer);
  if (present == round.bids.end()) return;
  review_later(turn, trail, round, *present);
  if (round.awaited.contains(holder)) return;
  if (attempt.passage && present->offer.delivery) {
    attempt.passage->expected_start = turn.now + present->offer.delivery->wait;
  }
  const auto best =
      std::ranges::find_if(round.bids, [&](const Bid& bid) { return bid.peer != holder; });
  if (best == round.bids.end() || !broker::is_worth_moving(*present, *best, aim)) return;
  if (!job.is_array()) ++trail.moves;
  trail.next_review = turn.now;
  recall(turn, attempt, fmt::format("site {} would deliver it sooner", best->offer.site));
}

}  // namespace

broker::Bid own_bid(const SiteState& state, const Request& request, SiteOffer offer) {
  offer.site = state.grid.name;
  if (request.sites.must_leave) {
    offer.objection =
        broker::ruled_out(request.sites, offer.site).value_or("the job must leave it");
  }
  if (offer.delivery)
    offer.delivery = broker::corrected(*offer.delivery, state.grid.own.corrections);
  return {NodeId{}, std::move(offer), lists(request.sites.preferred, state.grid.name)};
}

void act_on_round(Turn& turn, Round round) {
  const auto found = turn.state.grid.trails.find(round.job);
  if (found == turn.state.grid.trails.end()) return;
  Trail& trail = found->second;
  Job& job = turn.state.jobs.at(round.job);
  trail.asking = false;
  // Its terms have changed meanwhile, so the answers are about another job.
  if (!turn.state.stopping &&
      round.ask.card.terms.request == broker::for_abroad(job.terms).request) {
    round.purpose == Round::Purpose::place ? place(turn, job, trail, round)
                                           : move(turn, job, trail, round);
  }
  if (round.purpose == Round::Purpose::place) trail.puller.clear();
  if (!turn.state.grid.due.contains(job.id()) && std::exchange(trail.holds_back, false))
    turn.update_backlog(job);
}

}  // namespace sheaf::core
