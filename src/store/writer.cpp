#include "store/writer.h"

#include <cmath>
#include <map>

#include "base/json.h"
#include "base/overloaded.h"
#include "base/sha256.h"
#include "base/text.h"
#include "model/folding.h"
#include "model/patterns.h"
#include "store/accounts.h"
#include "store/purge.h"
#include "store/reader.h"
#include "store/tidings.h"

namespace sheaf::store {
namespace {

// Rounded up, because a user who has had anything at all is no newcomer.
std::int64_t to_ms(double seconds) { return std::llround(std::ceil(1000 * seconds)); }

// Jobs that come together are mostly alike, and comparing is quicker than encoding.
template <class Record>
class Encoder {
 public:
  const std::string& operator()(Record record) {
    if (json_.empty() || record != last_) json_ = to_sparse_json(last_ = std::move(record));
    return json_;
  }

 private:
  Record last_;
  std::string json_;
};

// Writes each kind of change.
struct Writer {
  Database& db;
  const std::string& site;

  const Submission* latest = nullptr;  // With the ids of its blobs.
  std::int64_t script = 0;
  std::int64_t environment = 0;
  Encoder<JobRecord> encode_job;
  Encoder<Terms> encode_terms;

  void operator()(JobRecord job) {
    Terms none;
    const Particulars own = take_particulars(job, none);
    db.run(
        "INSERT INTO jobs VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) "
        "ON CONFLICT DO UPDATE "
        "SET state = ?5, ended = ?6, revision = ?7, freed_time = ?9, end_time = ?10, record = ?11",
        own.id, job.user.site, job.user.uid, job.user.name, job.standing.state,
        has_ended(job.standing.state), own.revision, own.submit_time, own.freed_time, job.end_time,
        encode_job(job));
  }

  void operator()(const TermsRecord& it) {
    Terms terms = it.terms;
    const std::string name = std::exchange(terms.name, {});
    db.run("REPLACE INTO job_terms VALUES (?, ?, ?)", it.job, name, encode_terms(std::move(terms)));
  }

  void operator()(const JobContent& content) {
    const Submission& submission = *content.submission;
    const Submission& payload = submission.common ? *submission.common : submission;
    if (std::exchange(latest, &payload) != &payload) {
      script = save_blob(payload.script);
      environment = save_blob(join(payload.environment, {"\0", 1}));
    }
    const Program& program = submission.program;
    const std::optional<Luggage>& luggage = program.luggage;
    const std::optional<Step>& step = submission.terms.step;
    const std::optional<Parentage>& parent = submission.terms.parent;
    const Origin home = program.origin.value_or(Origin{site, content.job});
    db.run(
        "INSERT INTO job_content VALUES (?1, ?2, ?3, ?10, ?4, ?5, ?6, ?7, ?8, ?9, ?11, ?12) "
        "ON CONFLICT (job) DO UPDATE SET program = ?5, script = ?6, environment = ?7, inputs = ?8",
        content.job, home.site_id, home.job, scoped_key(content.user, submission.key),
        to_sparse_json(program), script, environment,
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
        usage.cpu_time, usage.peak_memory_kib, to_sparse_json(attempt));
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
    db.run("UPDATE site SET last_job = ?, last_attempt = ?, last_reservation = ?, backup_time = ?",
           last.job, last.attempt, last.reservation, last.backup_time);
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

  // A shell loop's thousand jobs store their environment once.
  [[nodiscard]] std::int64_t save_blob(const std::string& bytes) const {
    const std::string hash = sha256(bytes);
    auto id = db.one<std::int64_t>("SELECT id FROM blobs WHERE sha256 = ?", Blob{hash});
    if (!id)
      id = db.one<std::int64_t>("INSERT INTO blobs VALUES (NULL, ?, ?) RETURNING id", Blob{hash},
                                Blob{bytes});
    return id.value_or(0);
  }
};

}  // namespace

void write(Database& db, const std::string& site, std::span<const Change> changes) {
  Writer writer{db, site};
  // These are rewritten again and again, and only the last version counts.
  std::map<JobId, const JobRecord*> jobs;
  std::map<std::pair<std::string_view, std::string_view>, const UsageRecord*> usage;
  const Counters* counters = nullptr;
  const Purge* purge = nullptr;
  for (const Change& change : changes) {
    std::visit(
        Overloaded{[&](const JobRecord& it) { jobs[it.id] = &it; },
                   [&](const UsageRecord& it) { usage[{it.group, it.user}] = &it; },
                   [&](const Counters& it) { counters = &it; },
                   [&](const Purge& it) { purge = &it; }, [&](const auto& it) { writer(it); }},
        change);
  }
  for (const auto& [id, job] : jobs) writer(*job);
  for (const auto& [user, record] : usage) writer(*record);
  if (counters != nullptr) writer(*counters);
  // Last, since a job may just have been requeued.
  if (purge != nullptr) write(db, *purge);
}

}  // namespace sheaf::store
