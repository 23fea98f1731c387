#include "store/accounts.h"

#include <array>

#include "base/json.h"
#include "base/text.h"

namespace sheaf::store {
namespace {

using std::chrono::days;

struct Grain {
  Duration length;
  Duration age;  // From which on samples are no finer.
};
constexpr std::array kGrains{Grain{}, Grain{std::chrono::hours{1}, days{2}},
                             Grain{days{1}, days{90}}};
constexpr days kLongestMemory{3653};

}  // namespace

void write(Database& db, const UseRecord& record) {
  const std::string labels = to_json<Labels>(record);
  auto id = db.one<std::int64_t>("SELECT id FROM labels WHERE record = ?", labels);
  if (!id) id = db.one<std::int64_t>("INSERT INTO labels VALUES (NULL, ?) RETURNING id", labels);
  const Use& it = record;
  db.run("REPLACE INTO uses VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
         it.end_time, it.attempt, id, it.end_time - it.start_time, raw(it.ending), it.run, it.lost,
         it.cpu_time, it.cpus, it.gpu_permille, it.memory_mib, it.peak_memory_kib, it.cost, it.wait,
         it.length, it.lateness, it.gain, it.job, it.task, it.time_limit, it.nodes);
}

void write(Database& db, const AllocationRecord& record) {
  record.over ? db.run("DELETE FROM allocations WHERE project = ?", record.project)
              : db.run("REPLACE INTO allocations VALUES (?, ?)", record.project, to_json(record));
}

void write(Database& db, const Sample& sample) {
  db.run("INSERT INTO samples VALUES (0, ?, ?, ?, ?, ?, ?, ?)", sample.from, sample.until,
         sample.pool, sample.owner, sample.available, sample.busy, sample.waiting);
}

void write(Database& db, const Thinning& thinning) {
  for (std::size_t at = 1; at < kGrains.size(); ++at) {
    const auto [length, age] = kGrains.at(at);
    const Duration finer = kGrains.at(at - 1).length;
    // Only whole grains, so that each is made once.
    const Instant before{(thinning.now - age).time_since_epoch() / length * length};
    db.run(
        "INSERT INTO samples SELECT ?3, min(from_time), max(until_time), pool, owner, "
        "sum(available_ms), sum(busy_ms), sum(waiting_ms) FROM samples "
        "WHERE grain_ms = ?1 AND from_time < ?2 GROUP BY from_time / ?3, pool, owner",
        finer, before, length);
    db.run("DELETE FROM samples WHERE grain_ms = ? AND from_time < ?", finer, before);
  }
  db.run("DELETE FROM samples WHERE grain_ms = ? AND from_time < ?", kGrains.back().length,
         thinning.now - kLongestMemory);
}

std::map<std::int64_t, Labels> Accounts::labels() {
  std::map<std::int64_t, Labels> all;
  for (Rows rows = db_.query("SELECT id, record FROM labels"); rows.next();) {
    const auto id = rows.get<std::int64_t>();
    if (auto labels = from_json<Labels>(rows.get<std::string>()))
      all.emplace(id, *std::move(labels));
  }
  return all;
}

void Accounts::uses(Place after, Instant until,
                    const std::function<bool(std::int64_t, const Use&)>& take) {
  for (Rows rows = db_.query(
           "SELECT * FROM uses WHERE (end_time, attempt) > (?, ?) AND end_time - span_ms < ? "
           "ORDER BY end_time, attempt",
           after.end_time, after.attempt, until);
       rows.next();) {
    Use it;
    it.end_time = rows.get<Instant>();
    it.attempt = rows.get<AttemptId>();
    const auto labels = rows.get<std::int64_t>();
    it.start_time = it.end_time - rows.get<Duration>();
    it.ending = static_cast<Ending>(rows.get<int>());
    for (Duration* part : {&it.run, &it.lost, &it.cpu_time}) *part = rows.get<Duration>();
    it.cpus = rows.get<int>();
    for (std::int64_t* part : {&it.gpu_permille, &it.memory_mib, &it.peak_memory_kib})
      *part = rows.get<std::int64_t>();
    it.cost = rows.get<double>();
    for (auto* part : {&it.wait, &it.length, &it.lateness, &it.gain})
      *part = rows.get<std::optional<Duration>>();
    it.job = rows.get<JobId>();
    it.task = rows.get<TaskIndex>();
    it.time_limit = rows.get<Duration>();
    it.nodes = rows.get<int>();
    if (!take(labels, it)) return;
  }
}

void Accounts::samples(Instant from, Instant until,
                       const std::function<void(const Sample&)>& take) {
  for (const Grain& grain : kGrains) {
    // A sample ends soon after its grain does, unless the machine has slept.
    for (Rows rows = db_.query(
             "SELECT from_time, until_time, pool, owner, available_ms, busy_ms, waiting_ms "
             "FROM samples WHERE grain_ms = ? AND from_time BETWEEN ? AND ? AND until_time > ?",
             grain.length, from - grain.length - days{1}, until, from);
         rows.next();) {
      take({rows.get<Instant>(), rows.get<Instant>(), rows.get<std::string>(),
            rows.get<std::string>(), rows.get<Duration>(), rows.get<Duration>(),
            rows.get<Duration>()});
    }
  }
}

std::vector<AllocationRecord> Accounts::allocations(std::vector<std::string>& notices) {
  std::vector<AllocationRecord> all;
  for (Rows rows = db_.query("SELECT project, record FROM allocations"); rows.next();) {
    const auto name = rows.get<std::string>();
    auto record = from_json<AllocationRecord>(rows.get<std::string>());
    if (record && record->project == name) {
      all.push_back(*std::move(record));
    } else {
      notices.push_back(damage_notice("project " + printable(name)));
    }
  }
  return all;
}

}  // namespace sheaf::store
