#include "store/schema.h"

#include <fmt/core.h>

#include <array>

namespace sheaf::store {
namespace {

// A released step never changes.
// Times are milliseconds since 1970, UTC. `record`, `terms` and `program` are model structs as
// JSON; the columns beside them repeat what queries select by.
constexpr std::array kSteps{R"sql(
CREATE TABLE site (
  id TEXT NOT NULL, last_job INTEGER NOT NULL, last_attempt INTEGER NOT NULL,
  last_reservation INTEGER NOT NULL, backup_time INTEGER);

-- A job is split by how often each part is written: at every step, on update, and once.
-- Its particulars are only in columns, so that like jobs have the same JSON.
CREATE TABLE jobs (
  id INTEGER PRIMARY KEY, user_site TEXT NOT NULL, uid INTEGER NOT NULL, user TEXT NOT NULL,
  state TEXT NOT NULL, ended INTEGER NOT NULL, revision INTEGER NOT NULL,
  submit_time INTEGER NOT NULL, freed_time INTEGER, end_time INTEGER, record TEXT NOT NULL);
CREATE INDEX live_jobs ON jobs (id) WHERE NOT ended;
CREATE INDEX ended_jobs ON jobs (end_time) WHERE ended;
CREATE TABLE job_terms (job INTEGER PRIMARY KEY, name TEXT NOT NULL, terms TEXT NOT NULL);
CREATE TABLE job_content (
  job INTEGER PRIMARY KEY, home_site TEXT NOT NULL, home_id INTEGER NOT NULL, parent INTEGER,
  key TEXT UNIQUE, program TEXT NOT NULL, script INTEGER NOT NULL, environment INTEGER NOT NULL,
  inputs TEXT, envelope TEXT, workflow INTEGER, is_tes INTEGER NOT NULL);
CREATE INDEX children ON job_content (parent) WHERE parent IS NOT NULL;
CREATE INDEX tes_tasks ON job_content (job) WHERE is_tes;
CREATE INDEX portable_jobs ON job_content (job) WHERE inputs IS NOT NULL;
CREATE INDEX scripts ON job_content (script);
CREATE INDEX environments ON job_content (environment);
CREATE TABLE blobs (id INTEGER PRIMARY KEY, sha256 BLOB NOT NULL UNIQUE, bytes BLOB NOT NULL);
CREATE TABLE sweep_rows (
  job INTEGER NOT NULL, task INTEGER NOT NULL, row TEXT NOT NULL, PRIMARY KEY (job, task)
) WITHOUT ROWID;

CREATE TABLE ranges (
  job INTEGER NOT NULL, tasks TEXT NOT NULL, site TEXT NOT NULL, epoch INTEGER NOT NULL,
  state TEXT NOT NULL, reason TEXT, message TEXT NOT NULL, exit_code INTEGER);
CREATE INDEX ranges_by_job ON ranges (job);
CREATE TABLE tasks (
  job INTEGER NOT NULL, task INTEGER NOT NULL, number INTEGER NOT NULL UNIQUE,
  state TEXT NOT NULL, reason TEXT, message TEXT NOT NULL, exit_code INTEGER,
  attempts INTEGER NOT NULL, retries_used INTEGER NOT NULL, losses INTEGER NOT NULL,
  latest INTEGER NOT NULL, checkpoint TEXT NOT NULL, spent_ms INTEGER NOT NULL,
  PRIMARY KEY (job, task)
) WITHOUT ROWID;
CREATE TABLE attempts (
  id INTEGER PRIMARY KEY, job INTEGER NOT NULL, task INTEGER NOT NULL, ended INTEGER NOT NULL,
  run_ms INTEGER NOT NULL, cpu_ms INTEGER NOT NULL, peak_kib INTEGER NOT NULL, record TEXT NOT NULL);
CREATE INDEX attempts_by_task ON attempts (job, task);
CREATE INDEX open_attempts ON attempts (id) WHERE NOT ended;
CREATE TABLE events (
  job INTEGER NOT NULL, task INTEGER, time INTEGER NOT NULL, kind TEXT NOT NULL,
  message TEXT NOT NULL);
CREATE INDEX events_by_task ON events (job, task);

-- For fair share, and for predicting run times. Both could be worked out from `attempts`, slowly.
CREATE TABLE usage (
  user_group TEXT NOT NULL, user TEXT NOT NULL, time INTEGER NOT NULL, at_home_ms INTEGER NOT NULL,
  elsewhere_ms INTEGER NOT NULL, PRIMARY KEY (user_group, user)
) WITHOUT ROWID;
CREATE TABLE runs (
  user TEXT NOT NULL, serial INTEGER NOT NULL, limit_s INTEGER NOT NULL, cpus INTEGER NOT NULL,
  name INTEGER NOT NULL, took_ms INTEGER NOT NULL, results_bytes INTEGER NOT NULL,
  PRIMARY KEY (user, serial)
) WITHOUT ROWID;

CREATE TABLE nodes (id INTEGER PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE peers (id INTEGER PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE visits (job INTEGER PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE reservations (id INTEGER PRIMARY KEY, ended INTEGER NOT NULL, record TEXT NOT NULL);
CREATE TABLE slots (
  home INTEGER NOT NULL, reservation INTEGER NOT NULL, part INTEGER NOT NULL, record TEXT NOT NULL,
  PRIMARY KEY (home, reservation, part)
) WITHOUT ROWID;
-- One row for each attempt that has ended, kept narrow and in order of time for reports to scan.
CREATE TABLE labels (id INTEGER PRIMARY KEY, record TEXT NOT NULL UNIQUE);
CREATE TABLE uses (
  end_time INTEGER NOT NULL, attempt INTEGER NOT NULL, labels INTEGER NOT NULL,
  span_ms INTEGER NOT NULL, ending INTEGER NOT NULL, run_ms INTEGER NOT NULL,
  lost_ms INTEGER NOT NULL, cpu_ms INTEGER NOT NULL, cpus INTEGER NOT NULL,
  gpu_permille INTEGER NOT NULL, memory_mib INTEGER NOT NULL, peak_kib INTEGER NOT NULL,
  cost REAL NOT NULL, wait_ms INTEGER, length_ms INTEGER, lateness_ms INTEGER, gain_ms INTEGER,
  job INTEGER NOT NULL, task INTEGER NOT NULL, limit_ms INTEGER NOT NULL, nodes INTEGER NOT NULL,
  PRIMARY KEY (end_time, attempt)
) WITHOUT ROWID;
CREATE TABLE samples (
  grain_ms INTEGER NOT NULL, from_time INTEGER NOT NULL, until_time INTEGER NOT NULL,
  pool TEXT NOT NULL, owner TEXT NOT NULL, available_ms INTEGER NOT NULL, busy_ms INTEGER NOT NULL,
  waiting_ms INTEGER NOT NULL);
CREATE INDEX samples_by_age ON samples (grain_ms, from_time);
CREATE TABLE allocations (project TEXT PRIMARY KEY, record TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE subscriptions (id INTEGER PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE notices (
  id INTEGER PRIMARY KEY AUTOINCREMENT, destination TEXT NOT NULL, event TEXT NOT NULL,
  time INTEGER NOT NULL, subject TEXT NOT NULL, message TEXT NOT NULL, resolved INTEGER NOT NULL);
CREATE INDEX notices_by_destination ON notices (destination);
CREATE TABLE alarms (
  event TEXT NOT NULL, subject TEXT NOT NULL, PRIMARY KEY (event, subject)
) WITHOUT ROWID;
CREATE TABLE audit (
  id INTEGER PRIMARY KEY, time INTEGER NOT NULL, user TEXT NOT NULL, action TEXT NOT NULL,
  subject TEXT NOT NULL, detail TEXT NOT NULL);

CREATE TABLE set_aside (job INTEGER PRIMARY KEY, problem TEXT NOT NULL, record TEXT, terms TEXT);

INSERT INTO site VALUES (lower(hex(randomblob(16))), 0, 0, 0, NULL);
)sql"};

}  // namespace

std::span<const char* const> schema_steps() { return kSteps; }

void migrate(Database& database, const std::string& path, std::span<const char* const> steps) {
  const auto version = database.one<std::size_t>("PRAGMA user_version").value_or(0);
  if (version > steps.size()) {
    throw Failure(fmt::format("it has format {}, and this version of Sheaf reads up to {}", version,
                              steps.size()));
  }
  if (version == steps.size()) return;
  if (version > 0) database.copy_to(fmt::format("{}.format-{}", path, version));
  const Result<void> done = database.transaction([&] {
    for (std::size_t step = version; step < steps.size(); ++step)
      database.run_script(fmt::format("{} PRAGMA user_version = {};", steps[step], step + 1));
  });
  if (!done) throw Failure(done.error().message);
}

}  // namespace sheaf::store
