#include "store/loader.h"

#include <fmt/core.h>

#include <map>
#include <unordered_map>

#include "base/json.h"
#include "model/folding.h"
#include "store/accounts.h"
#include "store/reader.h"
#include "store/writer.h"

namespace sheaf::store {
namespace {

double seconds_in(Rows& rows) { return static_cast<double>(rows.get<std::int64_t>()) / 1000; }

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

void set_aside(Database& db, const std::string& site, JobId id, const std::string& problem,
               Instant now) {
  db.run(
      "REPLACE INTO set_aside SELECT id, ?2, record, terms "
      "FROM jobs LEFT JOIN job_terms ON job = id WHERE id = ?1",
      id, problem);
  StoredJob job = Reader(db).damaged_job(id, problem);
  job.record.end_time = now;
  write(db, site,
        std::vector<Change>{job.record, TermsRecord{.job = id, .terms = job.terms},
                            Event{id, std::nullopt, now, "failed", job.record.standing.message}});
}

// Empty for a job that must be read in full, as a damaged one must.
std::shared_ptr<const Mould> mould_from(std::string_view record_json, std::string_view terms_json) {
  auto record = from_json<JobRecord>(record_json);
  auto terms = from_json<Terms>(terms_json);
  if (!record || !terms || !can_fold(*record, *terms)) return nullptr;
  terms->name = "any";
  if (!check(*terms)) return nullptr;
  terms->name.clear();
  return std::make_shared<Mould>(Mould{*std::move(record), *std::move(terms)});
}

// Like jobs have the same text, which is parsed once. Gives the live jobs that cannot be folded.
std::vector<JobId> load_folded(Database& db, std::vector<FoldedJob>& folded) {
  std::vector<JobId> others;
  std::unordered_map<std::string, std::shared_ptr<const Mould>> moulds;
  for (Rows rows =
           db.query("SELECT id, name, revision, submit_time, freed_time, "
                    "EXISTS (SELECT 1 FROM tasks WHERE tasks.job = id), record, terms "
                    "FROM jobs LEFT JOIN job_terms ON job = id WHERE NOT ended ORDER BY id");
       rows.next();) {
    FoldedJob job{.own = {rows.get<JobId>(), rows.get<std::string>(), rows.get<std::uint64_t>(),
                          rows.get<Instant>(), rows.get<std::optional<Instant>>()}};
    if (!rows.get<bool>()) {
      const auto record = rows.get<std::string>();
      const auto terms = rows.get<std::string>();
      const auto [known, is_new] = moulds.try_emplace(record + terms);
      if (is_new) known->second = mould_from(record, terms);
      job.mould = known->second;
    }
    job.mould ? folded.push_back(std::move(job)) : others.push_back(job.own.id);
  }
  return others;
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
      notices.push_back(damage_notice(fmt::format("{} {}", what, raw(id))));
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
      loaded.notices.push_back(damage_notice(fmt::format("reservation {}", raw(id))));
    }
  }
  for (Rows rows = db.query("SELECT reservation, record FROM slots"); rows.next();) {
    const auto id = rows.get<ReservationId>();
    auto slot = from_json<SlotRecord>(rows.get<std::string>());
    if (slot && !slot->starts.empty() && slot->terms.request.time && check(slot->terms)) {
      snapshot.slots.push_back(*std::move(slot));
    } else {
      loaded.notices.push_back(damage_notice(fmt::format("a slot of reservation {}", raw(id))));
    }
  }
}

}  // namespace

Loaded read_snapshot(Database& db, const std::string& site, Instant now) {
  Loaded loaded;
  Snapshot& snapshot = loaded.snapshot;
  if (Rows rows =
          db.query("SELECT last_job, last_attempt, last_reservation, backup_time FROM site");
      rows.next()) {
    snapshot.counters = {rows.get<JobId>(), rows.get<AttemptId>(), rows.get<ReservationId>(),
                         rows.get<std::optional<Instant>>()};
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

  for (const JobId id : load_folded(db, snapshot.folded_jobs)) {
    try {
      Reader reader(db);
      StoredJob job = reader.intact_job(id);
      job.ranges = reader.ranges(id);
      job.tasks = reader.tasks(id);
      check_whole(job, open);
      snapshot.jobs.push_back(std::move(job));
    } catch (const Damage& damage) {
      set_aside(db, site, id, damage.what(), now);
      loaded.notices.push_back(fmt::format("job {} has a damaged record, and was set aside: {}",
                                           raw(id), damage.what()));
    }
  }
  return loaded;
}

}  // namespace sheaf::store
