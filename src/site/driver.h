// driver.h: runs the core, and lets nothing out before the changes behind it are on disk.
//
// One commit is in flight at a time, on another thread. All that arrives meanwhile shares the next,
// together with one scheduling pass, so a submission and its launch cost one sync between them and
// a busy site syncs no more often than the disk allows. While most of its attempts still run, the
// outcomes of the few that have ended also wait a moment for company, unless a caller is waiting.
// A job that only lengthens a line is acknowledged without a pass, whose cost grows with the
// shapes.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/step.h"
#include "net/loop.h"
#include "store/store.h"

namespace sheaf::site {

class Driver {
 public:
  struct Hooks {
    // Called as the core decides. The task that it gives runs after the commit, or never.
    std::function<net::Task(core::Message)> prepare;
    // Called for each job that an input has changed, before the commit.
    std::function<void(JobId)> changed;
    // Called for each change, before the commit. What it records shares that commit.
    std::function<void(const Change&)> noticed;
    // Called after each commit, with whatever has just reached the disk.
    std::function<void(std::span<const Change>)> stored;
    // A commit has failed, and the core is back where the store is, with every node down.
    net::Task reset;
  };

  Driver(net::Loop& loop, store::Store store, Seconds node_timeout, Policy policy, Hooks hooks);

  // Fills the core from the store. One that is `stopping` starts no jobs.
  [[nodiscard]] Result<void> load(bool stopping);

  // The reply must wait for when_stored(), unless it is a refusal.
  Result<core::Reply> apply(const core::Input& input);

  // Running jobs carry on. The store holds no policy, so this lasts as long as the driver does.
  void set_policy(Policy policy);

  // Stores what is no business of the core's, with whatever has just been applied.
  void record(Change change);
  // The same for a site whose loop has stopped.
  void record_last(std::vector<Change> changes);
  // Stores nothing, and causes no pass.
  void foretell(JobId job, Instant start);

  // For a reader, who may have opened folded jobs by looking at them.
  void fold_soon();

  // Calls back when everything applied so far is on disk, or has been given up.
  void when_stored(std::function<void(const Result<void>&)> then);
  // Keeps it alive until then: a lease, whose files the changes name.
  template <class Held>
  void keep_until_stored(Held held) {
    when_stored([held = std::move(held)](const Result<void>& /*stored*/) {});
  }

  [[nodiscard]] const core::SiteState& state() const { return state_; }
  [[nodiscard]] std::uint64_t passes() const { return passes_; }
  // Rises whenever the state may have changed.
  [[nodiscard]] std::uint64_t revision() const { return revision_; }
  [[nodiscard]] const std::string& site_id() const { return store_.site_id(); }
  [[nodiscard]] std::vector<std::string> notices() const;
  [[nodiscard]] bool writable() const { return trouble_.empty(); }

  // Set if the loop was stopped because the store cannot even be read.
  [[nodiscard]] const std::optional<Error>& fatal() const { return fatal_; }

 private:
  struct Commit {
    std::vector<Change> changes;
    std::vector<net::Task> messages;
    std::vector<std::function<void(const Result<void>&)>> waiting;
  };

  Result<core::Reply> gather(core::Effects effects);
  [[nodiscard]] Result<void> resume(core::Effects effects);
  void flush_soon();
  void pass_soon();
  void run_pass();
  void flush();
  void committed(Commit batch, const Result<void>& result);
  void recover(const Commit& batch, const Error& cause);

  net::Loop& loop_;
  store::Store store_;
  Hooks hooks_;
  std::shared_ptr<const Policy> policy_;
  core::SiteState state_;
  Commit next_;
  bool wanted_ = false;       // There is something for the next flush.
  bool busy_ = false;         // A flush is posted, or its commit is in flight.
  bool owes_pass_ = false;    // The next flush begins with one.
  std::size_t outcomes_ = 0;  // In the next batch.
  std::uint64_t passes_ = 0;
  std::uint64_t revision_ = 0;
  std::vector<std::string> damage_;
  std::string trouble_;
  std::optional<Error> fatal_;
  net::Timer alarm_;
  net::Timer late_pass_;
  net::Timer linger_;
  net::Timer folding_;
  net::Worker writer_;
};

}  // namespace sheaf::site
