// vigil.h: waits on a thread of its own for an interactive job to end, and meanwhile says why it
// has not begun.
#pragma once

#include <atomic>
#include <future>

#include "base/posix.h"
#include "model/views.h"

namespace sheaf::cli {

class Vigil {
 public:
  explicit Vigil(const JobView& job);

  // Readable once the job has ended, or the site is lost for good.
  [[nodiscard]] int descriptor() const { return shared_->over.get(); }
  [[nodiscard]] Result<JobView> end() { return end_.get(); }

  // The job's own output has the streams from now on.
  void hush() { shared_->is_hushed = true; }

 private:
  // The thread is not waited for, since it may be in the middle of a call.
  struct Shared {
    Fd over;
    std::atomic<bool> is_hushed = false;
  };

  static Result<JobView> watch(JobView job, const Shared& shared);

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  std::future<Result<JobView>> end_;
};

}  // namespace sheaf::cli
