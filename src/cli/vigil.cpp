#include "cli/vigil.h"

#include <sys/eventfd.h>

#include <thread>

#include "cli/output.h"
#include "cli/wait.h"

namespace sheaf::cli {
namespace {

using namespace std::chrono_literals;

constexpr Duration kFirstLook = 500ms;
constexpr Duration kLongestLook = 10s;

}  // namespace

Vigil::Vigil(const JobView& job) {
  shared_->over = Fd(eventfd(0, EFD_CLOEXEC));
  std::promise<Result<JobView>> end;
  end_ = end.get_future();
  std::thread([job, shared = shared_, end = std::move(end)]() mutable {
    end.set_value(watch(job, *shared));
    eventfd_write(shared->over.get(), 1);
  }).detach();
}

Result<JobView> Vigil::watch(JobView job, const Shared& shared) {
  Client client;
  std::string told;
  for (Duration pause = kFirstLook; !shared.is_hushed; pause = std::min(2 * pause, kLongestLook)) {
    job = SHEAF_TRY(glance(client, job.id, pause));
    if (has_ended(job.state)) return job;
    if (!is_waiting(job.state)) continue;
    const auto why = client.get<Explanation>(job_path(job.id, "why"));
    if (!why || !is_waiting(why->state) || shared.is_hushed) continue;
    std::string news = headline(job.id, why->state, why->message);
    if (std::exchange(told, news) == news) continue;
    if (why->expected_start_time)
      news += "; expected to start about " + local_time(*why->expected_start_time);
    fmt::print(stderr, "sheaf: {}\n", news);
  }
  return await_end(client, job.id, {}, Progress::hidden);
}

}  // namespace sheaf::cli
