#include "sched/agenda.h"

#include "sched/crowd.h"
#include "sched/urgency.h"

namespace sheaf::sched {
namespace {

// Conservative backfill plans no further than this many jobs of one shape.
constexpr std::size_t kDeepestPlan = 10'000;

Crowd* crowd_for(const Line& line, Books& books) {
  if (line.candidates().size() < books.matchmaker.many_nodes || line.party->preempts() ||
      line.shape->prospects.variance ||
      (amount_varies(line.request()) && !line.party->quotas.empty()) ||
      books.policy().discipline == Discipline::fcfs) {
    return nullptr;
  }
  Crowd& crowd = books.census.crowd_of(line.candidates());
  return crowd.is_plain() ? &crowd : nullptr;
}

}  // namespace

Agenda::Agenda(Board& all, AttemptId& last_attempt, Instant time)
    : board(all),
      now(time),
      keeps_diary(all.policy().discipline == Discipline::conservative),
      lots(all, last_attempt, time),
      allowance(all.quotas()),
      last_attempt_(last_attempt) {
  form_lines();
}

void Agenda::form_lines() {
  for (auto& [profile, shape] : board.backlog.shapes()) {
    board.matchmaker.review(profile, shape.prospects, board.hosts, now);
    if (!shape.party) shape.party = board.party_of(profile);
  }
  board.census.tidy();
  lines.reserve(board.backlog.shapes().size());
  for (auto& [profile, shape] : board.backlog.shapes()) {
    const PartyId party = shape.party.value_or(0);
    shape.judged = false;
    auto job = shape.ready.begin();
    for (std::size_t n = 0; n < (keeps_diary ? kDeepestPlan : 1) && job != shape.ready.end(); ++n) {
      lines.push_back({&profile, &shape, party, &board.party(party), job, job->second.tasks});
      Line& line = lines.back();
      line.crowd = crowd_for(line, board);
      line.precedence = precedence_of(line, board, now);
      line.precedence.collected = shape.verdict.idles_cpus && shape.collecting.job == job->first &&
                                  siting(line, Clout::guest).survey().has_room;
      ++job;
    }
  }
}

Draws Agenda::draws_of(const Line& line) {
  return board.quotas().draws(line.party->quotas, line.request(), least_amount(line.request()));
}

bool Agenda::is_held_back(Line& line, Survey& survey) {
  const Request& request = line.request();
  const auto opens = line.party->first_start(request, now);
  if (opens != now) {
    survey.verdict = {.reason = Reason::queue_closed, .start = opens};
    if (opens) decisions.wake_by(*opens);
    return true;
  }
  if (!survey.has_nodes || (line.party->quotas.empty() && request.licences.empty())) return false;
  const auto shortage = allowance.shortage(draws_of(line), end_of(request, now));
  if (!shortage) return false;
  const Quota& quota = board.quotas()[shortage->draw.quota];
  survey.verdict = {.reason = quota.reason(), .draw = shortage->draw};
  if (shortage->kept_for != nullptr) {
    survey.verdict.behind = shortage->kept_for->job->first;
  } else if (shortage->draw.amount <= quota.most && quota.measure != Measure::cpu_time) {
    // CPU time may never come back, so none is kept.
    allowance.keep(line, {shortage->draw}, now);
  }
  return true;
}

void Agenda::start(Line& line, Berth berth, std::optional<Seconds> limit) {
  const Request& request = line.request();
  const AttemptId attempt{raw(last_attempt_) + 1};
  // It ends with its pilot in any case.
  if (const auto& pilot = lots[berth.front().candidate->index].host().pilot; pilot && !request.time)
    limit = std::chrono::floor<Seconds>(pilot->until.value_or(now) - now);
  const std::optional<Seconds> time = limit ? limit : request.time;
  Lease lease;
  for (auto& [candidate, hold] : berth) {
    const int ranks = request.ranks_on(static_cast<int>(lease.holds.size()));
    if (!request.exclusive) hold.resources.cpus = ranks * request.cpus_per_rank;
    hold.until = time ? now + *time : end_without_limit(attempt);
    lots[candidate->index].started(hold);
    lease.holds.emplace_back(candidate->node, std::move(hold));
  }
  admit(line, std::move(lease));
  decisions.placements.back().limit = limit;
  advance(line);
}

AttemptId Agenda::admit(const Line& line, Lease lease) {
  const AttemptId attempt = last_attempt_ = AttemptId{raw(last_attempt_) + 1};
  const auto& [job, ready] = *line.job;
  lease.job = job;
  lease.since = now;
  lease.name = ready.name;
  board.admit(attempt, *line.profile, line.party_id, std::move(lease));
  decisions.placements.push_back({attempt, job, ready.since, line.request().software});
  line.shape->collecting = {};
  Person& person = board.person_of(line.party_id);
  if (person.oldest == job) person.overtaken.reset();
  return attempt;
}

void Agenda::advance(Line& line) {
  if (--line.tasks_left == 0) {
    line.done = keeps_diary || std::next(line.job) == line.shape->ready.end();
    if (line.done) return;
    line.tasks_left = (++line.job)->second.tasks;
  }
  line.precedence = precedence_of(line, board, now);
}

void Agenda::judge(Line& line, const Verdict& verdict) {
  Shape& shape = *line.shape;
  if (!std::exchange(shape.judged, true)) line.speaks = true;
  if (!line.speaks || line.evicting) return;
  shape.verdict = verdict;
  shape.precedence = line.precedence;
}

}  // namespace sheaf::sched
