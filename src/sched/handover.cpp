#include "sched/handover.h"

#include <algorithm>

#include "sched/urgency.h"

namespace sheaf::sched {

std::optional<Offer> Handover::pacemaker(const Line& line) {
  std::optional<Offer> best;
  for (Offer offer : offers_.ask(*line.profile, line.shape->prospects, length_of(line))) {
    if (is_awaited(offer)) {
      offer.start = now_;
    } else if (offer.hitch != Offer::Hitch::none || offer.start >= kNoEnd) {
      continue;
    }
    // An offer says nothing of when a pilot would get to the task.
    if (line.request().interactive ||
        suits_pilots_of(board_.engines.at(offer.engine), *line.profile))
      continue;
    if (!best || offer.par() < best->par()) best = offer;
  }
  return best;
}

std::optional<Offer> Handover::choose(const Line& line) {
  for (const Placement& it : std::span(decisions_.placements).subspan(placements_counted_)) {
    ++placed_[board_.backlog.shape_of(it.job)];
  }
  placements_counted_ = decisions_.placements.size();

  Shape& shape = *line.shape;
  const Profile& job = *line.profile;
  const std::int64_t tasks = shape.tasks - placed_[&shape];
  const Duration length = length_of(line);
  std::vector<Offer>& offers = shape.offers = offers_.ask(job, shape.prospects, length);

  // Choosing on old news could cost the job far more than this wait.
  bool awaits_news = false;
  for (const Offer& offer : offers) {
    if (!is_awaited(offer)) continue;
    if (board_.hosts.at(offer.engine).watch == Watch::asked) {
      decisions_.wake_by(board_.engines.at(offer.engine).asked_time + kNewsPatience);
    }
    awaits_news = true;
  }
  if (awaits_news || offers.empty() || offers.front().hitch != Offer::Hitch::none) {
    return std::nullopt;
  }

  Offer& best = offers.front();
  rival_ = offers_.on_agents(job, shape, tasks, length);
  // An engine that looks unfit gets only a job that has no other hope, to refuse in its own words.
  const auto is_hope = [](const Offer& it) {
    return it.start < kNoEnd || it.hitch != Offer::Hitch::none;
  };
  const bool is_hopeless =
      shape.prospects.candidates.empty() && std::ranges::none_of(offers, is_hope);
  const bool is_best = best.par() < rival_.value_or(kNoEnd) || is_hopeless;
  if (is_best && job.request.interactive) {
    call_own_pilots(board_, best, job, shape.prospects, tasks, now_, decisions_.pilots);
    best.hitch = Offer::Hitch::pilots;
    const Instant barred_until = board_.engines.at(best.engine).pilots_barred_until;
    if (barred_until > now_) decisions_.wake_by(barred_until);
  } else if (is_best &&
             call_pilots(board_, best, job, shape.prospects, tasks, now_, decisions_.pilots)) {
    best.hitch = Offer::Hitch::pilots;
  } else if (is_best) {
    if (offers.size() > 1 && offers[1].hitch == Offer::Hitch::none && offers[1].start < kNoEnd) {
      rival_ = std::min(offers[1].par(), rival_.value_or(kNoEnd));
    }
    if (rival_) *rival_ += best.saved;
    return best;
  }
  offers_.leave_to_agents(job, shape.prospects, tasks, length);
  return std::nullopt;
}

Duration Handover::length_of(const Line& line) const {
  const Duration usual = predicted(line, board_.person_of(line.party_id).habits, now_);
  if (!line.request().benchmark) return usual;
  // As the broker does, so that a faster engine is worth as much as a faster site.
  return std::max(usual, sched::length_of(line.shape->prediction, line.request()));
}

bool Handover::is_awaited(const Offer& offer) const {
  return offer.hitch == Offer::Hitch::unheard &&
         (board_.hosts.at(offer.engine).watch != Watch::asked ||
          now_ < board_.engines.at(offer.engine).asked_time + kNewsPatience);
}

void Handover::lodge(const Line& line, const Offer& offer, AttemptId attempt) {
  offers_.book(offer, *line.profile, length_of(line));
  Engine& engine = board_.engines.at(offer.engine);
  engine.lodgers[attempt] = {.job = line.job->first,
                             .profile = *line.profile,
                             .since = now_,
                             .at_once = offer.start <= now_ + engine.latency,
                             .rival = rival_};
  // What was kept for it here may now go to others.
  if (!line.booked.empty()) decisions_.wake_by(now_);
}

}  // namespace sheaf::sched
