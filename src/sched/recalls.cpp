#include "sched/recalls.h"

#include <algorithm>
#include <set>

#include "sched/fences.h"
#include "sched/hours.h"
#include "sched/offers.h"

namespace sheaf::sched {
namespace {

using namespace std::chrono_literals;

constexpr Duration kMargin = 5s;
constexpr Duration kFirstStay = 5s;
constexpr Duration kLongestStay = 1h;

class Review {
 public:
  Review(Board& board, Instant now) : board_(board), now_(now), offers_(board, now) {
    for (const auto& [profile, shape] : board.backlog.shapes()) {
      if (!shape.verdict.reserved) continue;
      for (const Candidate& candidate : shape.prospects.candidates) kept_.insert(candidate.node);
    }
  }

  std::vector<Recall> run() {
    std::vector<Recall> recalls;
    std::map<JobId, Duration> stays;
    for (auto& [id, engine] : board_.engines) {
      // The youngest have least to lose.
      for (auto at = engine.lodgers.rbegin(); at != engine.lodgers.rend(); ++at) {
        const auto& [attempt, lodger] = *at;
        const auto known = board_.stays.find(lodger.job);
        const Duration stay = known == board_.stays.end() ? kFirstStay : known->second;
        std::string why = lodger.recalled ? "" : reason_to_leave(id, attempt, lodger, stay);
        if (why.empty()) continue;
        recalls.push_back({attempt, std::move(why)});
        stays[lodger.job] = std::min(2 * stay, kLongestStay);
      }
    }
    for (const auto& [job, stay] : stays) board_.stays[job] = stay;
    return recalls;
  }

 private:
  std::string reason_to_leave(NodeId id, AttemptId attempt, const Lodger& lodger, Duration stay) {
    const Profile& job = lodger.profile;
    if (job.slot) return "";
    const Queue* queue = board_.queue_of(job);
    if (queue == nullptr || first_start(queue->hours, job.request.time, now_) != now_) {
      return "its queue has closed";
    }
    const bool is_down = !board_.hosts.at(id).health.fault.empty();
    if (now_ < lodger.since + stay || (lodger.wait.reason.empty() && !is_down)) return "";

    const Instant here = is_down ? kNoEnd : offers_.expected(id, attempt);
    if (here <= clearly_after(now_, now_)) return "";
    Prospects& prospects = prospects_[job];
    board_.matchmaker.review(job, prospects, board_.hosts, now_);
    const Habits& habits = board_.person_of(board_.party_of(job)).habits;
    const Prediction prediction = habits.predict(kind_of(job.request, 0));
    const Duration length =
        job.request.benchmark ? length_of(prediction, job.request) : prediction.time;
    const Host* sample = sample_in(board_.engines.at(id), prospects, board_.hosts);
    const Duration saved = sample != nullptr ? saved_on(*sample, job.request, length) : Duration{};
    const Offer present{.engine = id, .start = here, .saved = saved};
    std::string why = take_room(job, queue, prospects, {length, now_ + kMargin - present.par()})
                          ? "an agent has room for it"
                          : take_offer(present, job, prospects, length);
    // Or the next pass would send it straight back.
    if (!why.empty() && !is_down) board_.engines.at(id).quotes[job] = {here, now_};
    return why;
  }

  bool take_room(const Profile& job, const Queue* queue, const Prospects& prospects,
                 const Bar& bar) {
    const Request& request = job.request;
    for (const Crew& crew : open_crews(board_, request, prospects, now_)) {
      std::vector<Room*> found;
      for (const Candidate* candidate : crew) {
        const Host& host = board_.hosts.at(candidate->node);
        if (kept_.contains(host.id) || !host.room(queue).fits(request)) continue;
        if (!bar.is_met_by(host, request) || clear_of_slots(board_, host, job, now_, now_) > now_)
          continue;
        Room& room = rooms_.try_emplace(host.id, host.room()).first->second;
        if (room.fits(request)) found.push_back(&room);
        if (std::ssize(found) < request.nodes) continue;
        for (Room* each : found) each->take(each->hold_for(request, *each));
        return true;
      }
    }
    return false;
  }

  std::string take_offer(const Offer& present, const Profile& job, const Prospects& prospects,
                         Duration length) {
    for (const Offer& offer : offers_.ask(job, prospects, length)) {
      const Engine& other = board_.engines.at(offer.engine);
      const bool has_place =
          std::ssize(other.lodgers) + moving_to_[offer.engine] < other.terms.max_queued;
      if (offer.engine == present.engine || offer.hitch != Offer::Hitch::none || !has_place ||
          present.par() <= clearly_after(offer.start, now_) - offer.saved) {
        continue;
      }
      offers_.book(offer, job, length);
      ++moving_to_[offer.engine];
      return "engine " + other.terms.name +
             (offer.start < present.start ? " can start it sooner" : " can finish it sooner");
    }
    return "";
  }

  Board& board_;
  Instant now_;
  Offers offers_;
  std::set<NodeId> kept_;  // For jobs that wait here.
  std::map<Profile, Prospects> prospects_;
  std::map<NodeId, Room> rooms_;
  std::map<NodeId, std::int64_t> moving_to_;
};

}  // namespace

Instant clearly_after(Instant start, Instant now) {
  return start + std::max(kMargin, (start - now) / 4);
}

std::vector<Recall> review_lodgers(Board& board, Instant now) { return Review(board, now).run(); }

}  // namespace sheaf::sched
