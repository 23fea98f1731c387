// engine_watch.h: polls one engine, off the loop, and no more often than a good tenant should.
//
// It polls at the set interval while the site has work for the engine, and seldom otherwise. A slow
// answer or a failure lengthens the gap.
#pragma once

#include <functional>

#include "engines/case.h"
#include "engines/load.h"
#include "engines/premises.h"
#include "engines/tags.h"
#include "net/errand.h"

namespace sheaf::site {

class EngineWatch {
 public:
  // What a poll should know of the site's own jobs.
  struct Interest {
    engines::OwnJobs own;
    std::vector<engines::Handle> missing;  // To ask after, if the engine no longer lists them.
  };
  struct Poll {
    engines::Moment began;
    std::vector<engines::Job> jobs;  // Those with one of our tags.
    std::shared_ptr<const EngineReport> report;
    std::optional<engines::Premises> premises;  // With the first that succeeds.
  };
  struct Handlers {
    std::function<Interest()> interest;
    std::function<void(const Result<Poll>&)> on_poll;
  };

  // `settings` must name the spool.
  EngineWatch(net::Loop& loop, EngineSettings settings, engines::Tags tags, bool shared,
              Handlers handlers);

  // Polls at once.
  void start() { poll(); }
  void set_busy(bool busy);
  // Says whether a poll is on its way. If not, the last is as fresh as may be had.
  bool refresh();

 private:
  void poll();
  void polled(const Result<Poll>& result, engines::Moment began);
  void plan();

  EngineSettings settings_;
  engines::Tags tags_;
  bool shared_;
  Handlers handlers_;
  bool is_started_ = false;
  bool has_premises_ = false;
  bool is_busy_ = false;
  int failures_ = 0;
  engines::Moment::duration last_took_{};
  engines::Moment due_{};  // Of the next poll, if the site is busy.
  net::Timer timer_;
  net::Errand errand_;
};

}  // namespace sheaf::site
