#include "broker/delivery.h"

#include <algorithm>

#include "base/size.h"
#include "sched/pace.h"

namespace sheaf::broker {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t kUnmeasuredBytesPerS = kMiB;
// A hand-over, or a connection with its handshake and its questions, takes about so many.
constexpr int kTripsOfAStep = 4;

// Added before a ratio is taken, so that no time is too short to correct.
constexpr Duration kGrain = 200ms;
constexpr double kFurthestCorrection = 4;

// A correction settles where the mean of its ratios is 1.
struct Lesson {
  double weight;
  double most;     // Of one job's ratio.
  Duration grain;  // Times that are much shorter teach nothing.
};
constexpr Lesson kOfTransfer{1.0 / 4, 2, kGrain};
// Most waits are shorter than planned, and the few that are far longer are what users suffer.
constexpr Lesson kOfWait{1.0 / 32, 8, 10s};
constexpr Lesson kOfRun{1.0 / 256, 2, 10s};

Duration transfer_time(std::int64_t bytes, std::int64_t bytes_per_s) {
  return sched::scaled(
      1s, static_cast<double>(bytes) /
              static_cast<double>(bytes_per_s > 0 ? bytes_per_s : kUnmeasuredBytesPerS));
}

double ratio_of(Duration actual, Duration offered, Duration grain) {
  return static_cast<double>((actual + grain).count()) /
         static_cast<double>((offered + grain).count());
}

void adjust(double& correction, Duration offered, Duration actual, const Lesson& lesson) {
  if (offered <= Duration{}) return;
  correction *=
      1 + lesson.weight * (std::min(ratio_of(actual, offered, lesson.grain), lesson.most) - 1);
  correction = std::clamp(correction, 1 / kFurthestCorrection, kFurthestCorrection);
}

template <class T>
void blend(T& known, T measured) {
  if (measured > T{}) known = known > T{} ? known / 2 + measured / 2 : measured;
}

}  // namespace

void add_journey(Delivery& delivery, const LinkSpeed& link, std::int64_t missing_bytes,
                 std::int64_t results_bytes) {
  const Duration step = kTripsOfAStep * std::max<Duration>(link.round_trip, 5ms);
  delivery.stage_in += step + transfer_time(missing_bytes, link.to_bytes_per_s);
  delivery.stage_out += step + transfer_time(results_bytes, link.from_bytes_per_s);
}

// What takes no time at all, such as the wait for an idle node, needs no correction.
Duration corrected(Duration estimate, double correction) {
  if (estimate <= Duration{}) return {};
  return std::max(sched::scaled(estimate + kGrain, correction) - kGrain, Duration{1});
}

Duration uncorrected(Duration expected, double correction) {
  return corrected(expected, 1 / correction);
}

Delivery corrected(const Delivery& estimate, const Corrections& corrections) {
  return {corrected(estimate.stage_in, corrections.stage_in),
          corrected(estimate.wait, corrections.wait), corrected(estimate.run, corrections.run),
          corrected(estimate.stage_out, corrections.stage_out)};
}

void learn(Corrections& corrections, const Delivery& offer, const Delivery& actual,
           bool whole_run) {
  adjust(corrections.stage_in, offer.stage_in, actual.stage_in, kOfTransfer);
  adjust(corrections.wait, offer.wait, actual.wait, kOfWait);
  if (!whole_run) return;
  adjust(corrections.stage_out, offer.stage_out, actual.stage_out, kOfTransfer);
  // A run that is far off says that the job was misjudged, which its user's habits learn.
  const double ratio = ratio_of(actual.run, offer.run, kOfRun.grain);
  if (std::max(ratio, 1 / ratio) < kOfRun.most)
    adjust(corrections.run, offer.run, actual.run, kOfRun);
}

void learn(LinkSpeed& link, const LinkSpeed& measured) {
  blend(link.to_bytes_per_s, measured.to_bytes_per_s);
  blend(link.from_bytes_per_s, measured.from_bytes_per_s);
  blend(link.round_trip, std::min<Duration>(measured.round_trip, 1min));
}

}  // namespace sheaf::broker
