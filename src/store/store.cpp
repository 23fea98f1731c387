#include "store/store.h"

#include <fmt/core.h>

#include <cmath>

#include "base/json.h"
#include "base/posix.h"
#include "base/sha256.h"
#include "base/text.h"
#include "model/patterns.h"
#include "store/accounts.h"
#include "store/database.h"
#include "store/reader.h"
#include "store/schema.h"
#include "store/tidings.h"

namespace sheaf::store {
namespace {

// Rounded up, because a user who has had anything at all is no newcomer.
std::int64_t to_ms(double seconds) { return std::llround(std::ceil(1000 * seconds)); }
double seconds_in(Rows& rows) { return static_cast<double>(rows.get<std::int64_t>()) / 1000; }

// Writes each kind of change.
struct Writer {
  Database& db;
  const std::string& site;

  void operator()(const JobRecord& job) const {
    db.run(
        "INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE "
        "SET state = excluded.state, ended = excluded.ended, record = excluded.record",
        job.id, job.user.site, job.user.uid, job.user.name, job.standing.state,
        has_ended(job.standing.state), to_json(job));
  }

  void operator()(const TermsRecord& it) const {
    db.run("REPLACE INTO job_terms VALUES (?, ?, ?)", it.job, it.terms.name, to_json(it.terms));
  }

  void operator()(const JobContent& content) const {
    const Submission& submission = *content.submission;
    const std::string script = save_blob(submission.script);
    const std::string environment = save_blob(join(submission.environment, {"\0", 1}));
    const std::optional<Luggage>& luggage = submission.program.luggage;
    const Program& program = submission.program;
    const std::optional<Step>& step = submission.terms.step;
    const std::optional<Parentage>& parent = submission.terms.parent;
    const Origin home = program.origin.value_or(Origin{site, content.job});
    db.run(
        "INSERT INTO job_content VALUES (?1, ?2, ?3, ?10, ?4, ?5, ?6, ?7, ?8, ?9, ?11, ?12) "
        "ON CONFLICT (job) DO UPDATE SET program = ?5, script = ?6, environment = ?7, inputs = ?8",
        content.job, home.site_id, home.job, scoped_key(content.user, submission.key),
        to_json(submission.program), Blob{script}, Blob{environment},
        luggage ? std::optional(luggage->inputs) : std::nullopt,
        program.envelope.empty() ? std::nullopt : std::optional(program.envelope),
        parent ? std::optional(parent->job) : std::nullopt,
        step ? std::optional(step->workflow) : std::nullopt, program.dialect == Dialect::tes);
    TaskIndex task = program.origin ? 0 : first_row_task(program);
    for (const SweepRow& row : submission.rows) {
      db.run("REPLACE INTO sweep_rows VALUES (?, ?, ?)", content.job, task++, to_json(row));
    }
  }

  void operator()(const RangeRecord& range) const {
    const Standing& at = range.standing;
    db.run("INSERT INTO ranges VALUES (?, ?, ?, 0, ?, ?, ?, ?)", range.job, range.tasks.text(),
           site, at.state, at.reason, at.message, at.exit_code);
  }

  void operator()(const TaskRecord& task) const {
    const Standing& at = task.standing;
    db.run(
        "INSERT INTO tasks VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13) "
        "ON CONFLICT (job, task) DO UPDATE SET state = ?4, reason = ?5, message = ?6, "
        "exit_code = ?7, attempts = ?8, retries_used = ?9, losses = ?10, latest = ?11, "
        "checkpoint = ?12, spent_ms = ?13",
        task.job, task.index, task.number, at.state, at.reason, at.message, at.exit_code,
        task.attempts, task.retries_used, task.losses, task.latest, task.resumption.inputs,
        task.resumption.spent);
  }

  void operator()(const AttemptRecord& attempt) const {
    const Usage usage = attempt.outcome ? attempt.outcome->usage : Usage{};
    db.run(
        "INSERT INTO attempts VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO UPDATE "
        "SET ended = ?4, run_ms = ?5, cpu_ms = ?6, peak_kib = ?7, record = ?8",
        attempt.id, attempt.job, attempt.task, attempt.outcome.has_value(), usage.run_time,
        usage.cpu_time, usage.peak_memory_kib, to_json(attempt));
  }

  void operator()(const AttemptWithdrawn& it) const {
    db.run("DELETE FROM attempts WHERE id = ?", it.attempt);
  }

  void operator()(const Event& event) const {
    db.run("INSERT INTO events VALUES (?, ?, ?, ?, ?)", event.job, event.task, event.time,
           event.kind, event.message);
  }

  void operator()(const NodeRecord& node) const {
    db.run("REPLACE INTO nodes VALUES (?, ?)", node.id, to_json(node));
  }

  void operator()(const PeerRecord& peer) const {
    db.run("REPLACE INTO peers VALUES (?, ?)", peer.id, to_json(peer));
  }

  void operator()(const VisitRecord& visit) const {
    visit.over ? db.run("DELETE FROM visits WHERE job = ?", visit.job)
               : db.run("REPLACE INTO visits VALUES (?, ?)", visit.job, to_json(visit));
  }

  void operator()(const Counters& last) const {
    db.run("UPDATE site SET last_job = ?, last_attempt = ?, last_reservation = ?", last.job,
           last.attempt, last.reservation);
  }

  void operator()(const ReservationRecord& it) const {
    db.run("REPLACE INTO reservations VALUES (?, ?, ?)", it.id, has_ended(it.state), to_json(it));
  }

  void operator()(const SlotRecord& slot) const {
    const auto& [home, reservation, part] = slot.key;
    slot.phase == SlotPhase::over
        ? db.run("DELETE FROM slots WHERE home = ? AND reservation = ? AND part = ?", home,
                 reservation, part)
        : db.run("REPLACE INTO slots VALUES (?, ?, ?, ?)", home, reservation, part, to_json(slot));
  }

  void operator()(const UsageRecord& it) const {
    db.run("REPLACE INTO usage VALUES (?, ?, ?, ?, ?)", lower(it.group), it.user, it.time,
           to_ms(it.at_home), to_ms(it.elsewhere));
  }

  void operator()(const RunRecord& it) const {
    const auto serial =
        db.one<std::int64_t>("SELECT serial FROM runs WHERE user = ? ORDER BY serial DESC LIMIT 1",
                             it.user)
            .value_or(0) +
        1;
    db.run("INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?)", it.user, serial, it.run.limit_s,
           it.run.cpus, it.run.name, to_ms(it.run.took_s), it.run.results_bytes);
    db.run("DELETE FROM runs WHERE user = ? AND serial <= ? - ?", it.user, serial, kRunsRemembered);
  }

  // Those of accounts.h and tidings.h.
  template <class Record>
  void operator()(const Record& record) const {
    store::write(db, record);
  }

  // Gives the hash. A shell loop's thousand jobs store their environment once.
  [[nodiscard]] std::string save_blob(const std::string& bytes) const {
    std::string hash = sha256(bytes);
    db.run("INSERT OR IGNORE INTO blobs VALUES (?, ?)", Blob{hash}, Blob{bytes});
    return hash;
  }
};

// A record that parses may still contradict the others, and the core trusts what it is given.
void check_whole(const StoredJob& job, const std::map<AttemptId, AttemptRecord>& open) {
  const IndexSet all = job.terms.array.value_or(IndexSet(0));
  if (const auto sane = check(job.terms); !sane) throw Damage(sane.error().message);
  if (has_ended(job.record.standing.state)) throw Damage("its state contradicts itself");
  for (const RangeRecord& range : job.ranges) {
    if (is_active(range.standing.state) || all.intersection(range.tasks) != range.tasks) {
      throw Damage("a range of its tasks makes no sense");
    }
  }
  std::int64_t active = 0;
  for (const TaskRecord& task : job.tasks) {
    if (!all.contains(task.index)) throw Damage("it has a task that is not in its array");
    if (!is_active(task.standing.state)) continue;
    ++active;
    const auto attempt = open.find(task.latest);
    if (attempt == open.end() || attempt->second.job != task.job ||
        attempt->second.task != task.index || !attempt->second.is_current()) {
      throw Damage("a running task has no attempt");
    }
  }
  const TaskCounts& counts = job.record.tasks;
  if (active != counts.staging + counts.running + counts.suspended) {
    throw Damage("a running task has no record");
  }
}

void set_aside(const Writer& write, JobId id, const std::string& problem, Instant now) {
  Database& db = write.db;
  db.run(
      "REPLACE INTO set_aside SELECT id, ?2, record, terms "
      "FROM jobs LEFT JOIN job_terms ON job = id WHERE id = ?1",
      id, problem);
  StoredJob stand_in = Reader(db).stand_in(id, problem);
  stand_in.record.end_time = now;
  write(stand_in.record);
  write(TermsRecord{.job = id, .terms = stand_in.terms});
  write(Event{id, std::nullopt, now, "failed", stand_in.record.standing.message});
}

template <class Id, class Record>
std::map<Id, Record> readable(Database& db, const char* sql, std::string_view what,
                              std::vector<std::string>& notices, Id Record::* key = &Record::id) {
  std::map<Id, Record> records;
  for (Rows rows = db.query(sql); rows.next();) {
    const Id id = rows.get<Id>();
    auto record = from_json<Record>(rows.get<std::string>());
    if (record && (*record).*key == id) {
      records.emplace(id, *std::move(record));
    } else {
      notices.push_back(fmt::format("the record of {} {} is damaged, and ignored", what, raw(id)));
    }
  }
  return records;
}

// Nothing else would end an attempt that cannot be read, and every start would report it again.
void close_others(Database& db, const std::map<AttemptId, AttemptRecord>& open) {
  std::vector<AttemptId> damaged;
  for (Rows rows = db.query("SELECT id FROM attempts WHERE NOT ended"); rows.next();) {
    if (const auto id = rows.get<AttemptId>(); !open.contains(id)) damaged.push_back(id);
  }
  for (const AttemptId id : damaged) db.run("UPDATE attempts SET ended = 1 WHERE id = ?", id);
}

void load_habits(Database& db, Snapshot& snapshot) {
  for (Rows rows = db.query("SELECT * FROM usage"); rows.next();) {
    snapshot.usage.push_back({rows.get<std::string>(), rows.get<std::string>(), rows.get<Instant>(),
                              seconds_in(rows), seconds_in(rows)});
  }
  for (Rows rows = db.query("SELECT user, limit_s, cpus, name, took_ms, results_bytes FROM runs "
                            "ORDER BY user, serial");
       rows.next();) {
    snapshot.runs.push_back({rows.get<std::string>(),
                             {rows.get<std::int64_t>(), rows.get<int>(), rows.get<std::uint32_t>(),
                              seconds_in(rows), rows.get<std::int64_t>()}});
  }
}

// A damaged one is dropped, and the core then ends whatever belonged with it.
void load_reservations(Database& db, Loaded& loaded) {
  Snapshot& snapshot = loaded.snapshot;
  for (Rows rows = db.query("SELECT id, record FROM reservations WHERE NOT ended"); rows.next();) {
    const auto id = rows.get<ReservationId>();
    auto record = from_json<ReservationRecord>(rows.get<std::string>());
    if (record && record->id == id && !record->parts.empty()) {
      snapshot.reservations.push_back(*std::move(record));
    } else {
      loaded.notices.push_back(
          fmt::format("the record of reservation {} is damaged, and ignored", raw(id)));
    }
  }
  for (Rows rows = db.query("SELECT reservation, record FROM slots"); rows.next();) {
    const auto id = rows.get<ReservationId>();
    auto slot = from_json<SlotRecord>(rows.get<std::string>());
    if (slot && !slot->starts.empty() && slot->terms.request.time && check(slot->terms)) {
      snapshot.slots.push_back(*std::move(slot));
    } else {
      loaded.notices.push_back(
          fmt::format("the record of a slot of reservation {} is damaged, and ignored", raw(id)));
    }
  }
}

}  // namespace

Result<Store> Store::open(const std::string& path) try {
  Store store;
  store.database_ = std::make_shared<Database>(path, Database::Access::write);
  Database& db = *store.database_;
  db.run_script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
  if (const auto ready = migrate(db, random_token()); !ready) throw Failure(ready.error().message);
  store.site_id_ = db.one<std::string>("SELECT id FROM site").value_or("");
  return store;
} catch (const Failure& failure) {
  return fail(ErrorCode::storage,
              fmt::format("cannot open the store {}: {}", path, failure.what()));
}

Result<void> Store::commit(std::span<const Change> changes) {
  return database_->transaction([&] {
    const Writer write{*database_, site_id_};
    // Every task of an array rewrites the job's record, and only the last version counts.
    std::map<JobId, const JobRecord*> latest;
    for (const Change& change : changes) {
      if (const auto* job = std::get_if<JobRecord>(&change)) {
        latest[job->id] = job;
      } else {
        std::visit(write, change);
      }
    }
    for (const auto& [id, job] : latest) write(*job);
  });
}

Result<Loaded> Store::load(Instant now) {
  return database_->transaction([&] {
    Database& db = *database_;
    Loaded loaded;
    Snapshot& snapshot = loaded.snapshot;
    if (Rows rows = db.query("SELECT last_job, last_attempt, last_reservation FROM site");
        rows.next()) {
      snapshot.counters = {rows.get<JobId>(), rows.get<AttemptId>(), rows.get<ReservationId>()};
    }
    for (auto& [id, node] :
         readable<NodeId, NodeRecord>(db, "SELECT id, record FROM nodes", "node", loaded.notices)) {
      if (!node.removed) snapshot.nodes.push_back(std::move(node));
    }
    for (auto& [id, peer] :
         readable<NodeId, PeerRecord>(db, "SELECT id, record FROM peers", "peer", loaded.notices)) {
      if (!peer.removed) snapshot.peers.push_back(std::move(peer));
    }
    for (auto& [id, visit] : readable(db, "SELECT job, record FROM visits", "the visit of job",
                                      loaded.notices, &VisitRecord::job)) {
      snapshot.visits.push_back(std::move(visit));
    }
    const auto open = readable<AttemptId, AttemptRecord>(
        db, "SELECT id, record FROM attempts WHERE NOT ended", "attempt", loaded.notices);
    for (const auto& [id, attempt] : open) snapshot.attempts.push_back(attempt);
    close_others(db, open);
    load_habits(db, snapshot);
    load_reservations(db, loaded);
    snapshot.allocations = Accounts(db).allocations(loaded.notices);

    std::vector<JobId> live;
    for (Rows rows = db.query("SELECT id FROM jobs WHERE NOT ended"); rows.next();) {
      live.push_back(rows.get<JobId>());
    }
    for (const JobId id : live) {
      try {
        Reader reader(db);
        StoredJob job = reader.intact_job(id);
        job.ranges = reader.ranges(id);
        job.tasks = reader.tasks(id);
        check_whole(job, open);
        snapshot.jobs.push_back(std::move(job));
      } catch (const Damage& damage) {
        set_aside({db, site_id_}, id, damage.what(), now);
        loaded.notices.push_back(fmt::format("job {} has a damaged record, and was set aside: {}",
                                             raw(id), damage.what()));
      }
    }
    return loaded;
  });
}

}  // namespace sheaf::store
