// case.h: one attempt's way through an engine, decided from what the spool and the polls show.
// Pure.
//
// It stores nothing. The site's record of the attempt is the intent, and gives the same tag after
// any crash. An attempt is submitted only by whoever has just made its folder, and is given up as
// unstarted only once the site holds its claim. So it runs at most once, whatever the engine does.
#pragma once

#include "engines/errand.h"
#include "exec/timetable.h"

namespace sheaf::engines {

using keeper::Moment;

enum class Step : std::uint8_t {
  wait,
  prepare,
  submit,
  claim,
  steer,
  suspend,  // These three are the engine's commands.
  resume,
  cancel,
  collect,
  report,  // outcome()
};

class Case {
 public:
  struct Terms {
    std::string engine;
    Seconds grace{};
    Seconds silence{};  // Of a keeper whose job the engine has forgotten, after which it is lost.
    int nodes = 1;
    std::optional<Seconds> limit;  // That the engine was given.
    bool is_fresh = false;         // No earlier site can have submitted it.
  };

  // `lodging` is what the site had stored, and says how far an earlier site had got.
  Case(Terms terms, const Orders& orders, const Lodging& lodging, Moment now);

  // --- What the site wants ---
  void steer(const Orders& orders, Moment now);
  void recall() {
    is_recalled_ = true;
    retry_at_ = {};
  }
  void go(Roster roster) { steering_.roster = std::move(roster); }
  void ask_for_snapshot() {
    steering_.snapshot = std::max(steering_.snapshot, report_.snapshot) + 1;
  }

  // --- News ---
  void sighted(Sighting sighting, Moment now, Instant wall);
  // A look that began then has read all that the folder had.
  void looked(Moment began) { looked_at_ = began; }
  // From a poll that began at `began`. Null if the engine knows nothing of it. An engine that
  // `is_shaken` has lately crashed, and may take an old job's end for this one's.
  void polled(const Job* job, Moment began, bool is_shaken = false);
  // Must follow each step that next() has given, but for `wait`.
  void finished(Step step, const Result<Reply>& result, Moment now);
  void collected(const Result<Digest>& results, Moment now);

  // `engine_answers` is false while its polls fail.
  [[nodiscard]] Step next(Moment now, Instant wall, bool engine_answers);

  [[nodiscard]] bool has_started() const { return !report_.nodes.empty(); }
  [[nodiscard]] const std::string& last_words() const { return last_words_; }
  // Whether the next poll should ask what has become of it, if it does not list it.
  [[nodiscard]] bool wants_aftermath() const;
  [[nodiscard]] const EngineWait& wait() const { return wait_; }
  [[nodiscard]] const spool::Steering& steering() const { return steering_; }
  [[nodiscard]] const spool::Report& report() const { return report_; }
  [[nodiscard]] bool wants_only_small() const { return !complaint_.empty(); }
  [[nodiscard]] const std::optional<Outcome>& outcome() const { return outcome_; }

 private:
  enum class Stage : std::uint8_t { new_here, prepared, lodged };

  void prepared(const Result<Reply>& result, Moment now);
  [[nodiscard]] bool has_fallen_silent(Moment now) const;
  [[nodiscard]] bool awaits_verdict(const Outcome& outcome, Moment now, bool engine_answers) const;
  [[nodiscard]] Step while_unclaimed(bool engine_answers) const;
  [[nodiscard]] Step while_running(Moment now, Instant wall, bool engine_answers);
  [[nodiscard]] Step after_run(Moment now, bool engine_answers);
  void take_report(spool::Report report, Moment now, Instant wall);
  [[nodiscard]] bool was_killed() const;
  [[nodiscard]] Outcome unstarted(Instant wall) const;
  [[nodiscard]] Outcome by_the_engine(Outcome outcome) const;

  Terms terms_;
  Stage stage_ = Stage::new_here;
  spool::Steering steering_;
  std::optional<spool::Steering> steered_;  // What the folder has, if that is known.
  bool is_recalled_ = false;
  std::optional<Moment> stopped_at_;
  Moment retry_at_{};
  int failures_ = 0;  // In a row, to write to its folder.

  EngineWait wait_;
  std::optional<Error> trouble_;  // With its preparation or submission.
  Moment settled_at_;             // Polls that began before this say nothing of it.
  int absences_ = 0;              // Polls in a row that have not shown it alive.
  Moment absent_since_;
  std::optional<Job> verdict_;           // The engine's, on its end.
  bool engine_has_it_ = false;           // As far as is known, so it must be cancelled there.
  std::optional<bool> engine_suspends_;  // Unknown if an earlier site saw it start.
  bool resume_has_failed_ = false;

  spool::Claimant claimant_ = spool::Claimant::nobody;
  spool::Report report_;
  std::string last_words_;
  Moment heard_at_;
  Moment looked_at_;
  Instant seen_running_{};

  bool is_collected_ = false;
  std::string complaint_;  // Why not all of its results could be.
  std::optional<Outcome> outcome_;
  bool is_reported_ = false;
};

}  // namespace sheaf::engines
