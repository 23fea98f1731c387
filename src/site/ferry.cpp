// ferry.cpp: the part of Ferry that serves the visitors here.

#include "site/ferry.h"

#include <fmt/core.h>

#include "base/enum.h"
#include "files/transfer.h"

namespace sheaf::site {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using peer::Errand;

constexpr Duration kFirstPause = 250ms;
constexpr Duration kLongestPause = 30s;
// Inputs that cannot be had for some minutes must not keep the room that is promised to their job.
constexpr int kMostFetches = 14;
// Less than this says more of the link's delay than of its speed.
constexpr std::int64_t kLeastTelling = 4 * kMiB;

// Times the bytes that really move.
class Stopwatch {
 public:
  void note(std::int64_t done_bytes) {
    if (!start_) start_ = {Clock::now(), done_bytes};
    latest_ = {Clock::now(), done_bytes};
  }
  // Zero if too few did.
  [[nodiscard]] std::int64_t bytes_per_s() const {
    if (!start_ || latest_.second - start_->second < kLeastTelling) return 0;
    const std::chrono::duration<double> taken =
        std::max<Clock::duration>(latest_.first - start_->first, 1ms);
    return static_cast<std::int64_t>(static_cast<double>(latest_.second - start_->second) /
                                     taken.count());
  }

 private:
  using Mark = std::pair<Clock::time_point, std::int64_t>;
  std::optional<Mark> start_;
  Mark latest_;
};

std::string lane_of(NodeId peer, Errand errand) {
  return fmt::format("{} of visitors from {}", name_of(errand), raw(peer));
}

template <class T>
bool is_broken(const Result<T>& result) {
  return !result && result.error().code == ErrorCode::unreachable;
}

// A full disk or quota may have room later.
template <class T>
bool may_pass(const Result<T>& result) {
  if (result) return false;
  const ErrorCode code = result.error().code;
  return is_broken(result) || code == ErrorCode::storage || code == ErrorCode::system;
}

}  // namespace

std::shared_ptr<net::Odometer> Ferry::odometer_of(NodeId peer) {
  std::shared_ptr<net::Odometer>& odometer = odometers_[peer];
  if (!odometer) odometer = std::make_shared<net::Odometer>();
  return odometer;
}

Ferry::Dial Ferry::metered(NodeId peer, Dial dial) {
  return [dial = std::move(dial), odometer = odometer_of(peer)] {
    Result<net::Channel> channel = dial();
    if (channel) channel->odometer = odometer;
    return channel;
  };
}

Result<Ferry::Trip> Ferry::trip_for(JobId job, Errand errand) {
  const core::Visit* visit = the_.driver.state().grid.visit(job);
  const auto line = visit != nullptr ? the_.links.line_to(visit->peer) : nullptr;
  if (!line) return fail(ErrorCode::unreachable, "its home cannot be reached");
  return the_.archive.read([&](store::Reader& reader) -> Result<Trip> {
    return Trip{visit->peer, reader.job(job).record.user,
                metered(visit->peer,
                        std::bind_front(&Harbour::open, line->harbour, errand, visit->ticket))};
  });
}

void Ferry::fetch_inputs(JobId job) {
  if (!the_.driver.state().grid.arriving.contains(job) || fetching_.contains(job)) return;
  const auto trip = trip_for(job, Errand::inputs);
  if (is_broken(trip)) return;  // The next link brings it up again.
  const auto program = trip.and_then([&](const Trip& /*trip*/) {
    return the_.archive.read(
        [&](store::Reader& reader) -> Result<Program> { return reader.program(job); });
  });
  if (!program) {
    the_.driver.apply(core::InputsFetched{job, fail(program.error())});
    return;
  }

  const auto needless = fetching_[job] = std::make_shared<std::atomic<bool>>();
  const auto pull = [&depot = the_.storage.depot(), &known = the_.storage.catalogues(),
                     trip = *trip, program = *program, needless]() -> Result<LinkSpeed> {
    Depot::Lease lease(depot, trip.owner);
    Stopwatch watch;
    SHEAF_TRY(files::pull(
        trip.dial, program.luggage.value_or(Luggage{}).inputs, lease.blobs(),
        {.task = program.origin.value_or(Origin{}).task,
         .catalogues = &known,
         .admit = [&](const Tree& /*tree*/, std::int64_t bytes) { return lease.reserve(bytes); },
         .progress = [&](std::int64_t done, std::int64_t /*total*/) -> Result<void> {
           watch.note(done);
           return *needless ? invalid("the job has ended") : Result<void>();
         }}));
    return LinkSpeed{.from_bytes_per_s = watch.bytes_per_s()};
  };
  the_.storage.crew().run(
      lane_of(trip->peer, Errand::inputs), pull,
      [this, job, peer = trip->peer, program = *program](const Result<LinkSpeed>& pulled) {
        the_.storage.collect_later();
        if (pulled) {
          note_speed(peer, *pulled);
          return inputs_arrived(job, program);
        }
        fetching_.erase(job);
        if (may_pass(pulled) && retries_[job].count < kMostFetches) return retry_later(job);
        retries_.erase(job);
        the_.driver.apply(core::InputsFetched{
            job, fail(located("its inputs could not be brought here", pulled.error()))});
      });
}

void Ferry::inputs_arrived(JobId id, const Program& program) {
  const auto conclude = [this, id](const Seals::Opened& opened) {
    fetching_.erase(id);
    retries_.erase(id);
    the_.driver.apply(core::InputsFetched{id, opened});
  };
  const core::SiteState& state = the_.driver.state();
  const core::Job* job = state.grid.arriving.contains(id) ? state.find(id) : nullptr;
  if (job == nullptr || !program.is_closed() || job->terms.request.sites.must_leave)
    return conclude({});
  the_.seals.open(job->record.user, {.terms = job->terms, .program = program},
                  &state.grid.peers.at(state.grid.visits.at(id).peer), conclude);
}

void Ferry::push(JobId job, Errand errand, const Digest& tree,
                 std::function<void(const Result<void>&)> then) {
  const auto trip = trip_for(job, errand);
  if (!trip) return then(fail(trip.error()));
  const auto send = [&depot = the_.storage.depot(), trip = *trip, tree]() -> Result<LinkSpeed> {
    const Depot::Lease lease(depot, trip.owner);
    const files::Parcel parcel = lease.blobs().parcel(SHEAF_TRY(lease.blobs().tree(tree)));
    net::Channel channel = SHEAF_TRY(trip.dial());
    Stopwatch watch;
    const Digest sent =
        SHEAF_TRY(files::push(channel, parcel, [&](std::int64_t done, std::int64_t /*total*/) {
          watch.note(done);
          return Result<void>();
        }));
    if (sent != tree) return invalid("their list is in a format that this site cannot pass on");
    return LinkSpeed{.to_bytes_per_s = watch.bytes_per_s()};
  };
  the_.storage.crew().run(
      lane_of(trip->peer, errand), send,
      [this, peer = trip->peer, then = std::move(then)](const Result<LinkSpeed>& sent) {
        if (sent) note_speed(peer, *sent);
        then(sent.map([](const LinkSpeed& /*speed*/) {}));
      });
}

void Ferry::send_snapshot(JobId job, const Digest& tree,
                          std::function<void(const Result<void>&)> then) {
  push(job, Errand::snapshot, tree, std::move(then));
}

void Ferry::send_home(JobId job, peer::Report report) {
  if (fetching_.contains(job)) *fetching_.at(job) = true;
  farewells_[job].report = std::move(report);
  push_results(job);
}

void Ferry::push_results(JobId job) {
  const auto found = farewells_.find(job);
  if (found == farewells_.end() || std::exchange(found->second.under_way, true)) return;
  const Digest tree = found->second.report.outcome.value_or(Outcome{}).results;
  if (tree.empty()) return results_pushed(job, {});
  push(job, Errand::results, tree, std::bind_front(&Ferry::results_pushed, this, job));
}

void Ferry::results_pushed(JobId job, const Result<void>& pushed) {
  Farewell farewell = std::move(farewells_.extract(job).mapped());
  const core::Visit* visit = the_.driver.state().grid.visit(job);
  const auto line = visit != nullptr ? the_.links.line_to(visit->peer) : nullptr;
  peer::Report& report = farewell.report;
  if (!line || !report.outcome) return;  // The next link brings it up again.
  if (may_pass(pushed)) {
    farewells_[job].report = std::move(report);
    return retry_later(job);
  }
  retries_.erase(job);
  Outcome& outcome = *report.outcome;
  if (!pushed) {
    outcome.results.clear();
    add_complaint(outcome, fmt::format("its results could not be brought home from site {}: {}",
                                       the_.driver.state().grid.name, pushed.error().message));
  }
  const Instant now = wall_clock();
  if (report.landing) report.since_start = now - visit->start_time;
  report.since_end = now - outcome.end_time;
  line->send(report);
}

void Ferry::retry_later(JobId job) {
  Retry& retry = retries_[job];
  retry.pause = std::clamp(2 * retry.pause, kFirstPause, kLongestPause);
  ++retry.count;
  retry.timer = std::make_unique<net::Timer>(the_.loop);
  retry.timer->after(retry.pause, [this, job] {
    fetch_inputs(job);
    push_results(job);
    // Its link has broken, or it has gone.
    if (!fetching_.contains(job) && !farewells_.contains(job)) retries_.erase(job);
  });
}

void Ferry::note_speed(NodeId peer, const LinkSpeed& speed) {
  if (speed.to_bytes_per_s > 0 || speed.from_bytes_per_s > 0)
    the_.driver.apply(core::LinkMeasured{peer, speed});
}

}  // namespace sheaf::site
