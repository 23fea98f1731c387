#include "store/tidings.h"

#include <algorithm>

#include "base/json.h"

namespace sheaf::store {

void write(Database& db, const SubscriptionRecord& record) {
  db.run("REPLACE INTO subscriptions VALUES (?, ?)", record.id, to_json(record));
}

void write(Database& db, const NoticeRecord& record) {
  const Notice& it = record.notice;
  db.run("INSERT INTO notices VALUES (NULL, ?, ?, ?, ?, ?, ?)", record.destination, it.event,
         it.time, it.subject, it.message, it.resolved);
}

void write(Database& db, const NoticesSent& sent) {
  db.run("DELETE FROM notices WHERE destination = ? AND id <= ?", sent.destination, sent.last);
}

void write(Database& db, const AlarmRecord& alarm) {
  db.run(alarm.over ? "DELETE FROM alarms WHERE event = ? AND subject = ?"
                    : "REPLACE INTO alarms VALUES (?, ?)",
         alarm.event, alarm.subject);
}

void write(Database& db, const AuditEntry& entry) {
  db.run("INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?)", entry.time, entry.user, entry.action,
         entry.subject, entry.detail);
}

std::vector<SubscriptionRecord> Tidings::subscriptions() {
  std::vector<SubscriptionRecord> all;
  for (Rows rows = db_.query("SELECT record FROM subscriptions ORDER BY id"); rows.next();) {
    if (auto record = from_json<SubscriptionRecord>(rows.get<std::string>()))
      all.push_back(*std::move(record));
  }
  return all;
}

std::vector<AlarmRecord> Tidings::alarms() {
  std::vector<AlarmRecord> all;
  for (Rows rows = db_.query("SELECT event, subject FROM alarms"); rows.next();)
    all.push_back({rows.get<Topic>(), rows.get<std::string>()});
  return all;
}

std::vector<std::string> Tidings::destinations() {
  std::vector<std::string> all;
  for (Rows rows = db_.query("SELECT DISTINCT destination FROM notices"); rows.next();)
    all.push_back(rows.get<std::string>());
  return all;
}

Tidings::Waiting Tidings::waiting_for(const std::string& destination, std::int64_t most_listed,
                                      Instant stale_before) {
  Waiting all;
  Bundle& bundle = all.bundle;
  for (Rows rows = db_.query("SELECT event, count(*), max(id), max(id * (time < ?)) FROM notices "
                             "WHERE destination = ? GROUP BY event",
                             stale_before, destination);
       rows.next();) {
    bundle.counts.push_back({rows.get<Topic>(), rows.get<std::int64_t>()});
    bundle.count += bundle.counts.back().count;
    all.last = std::max(all.last, rows.get<std::int64_t>());
    all.last_stale = std::max(all.last_stale, rows.get<std::int64_t>());
  }
  for (Rows rows = db_.query(
           "SELECT event, time, subject, message, resolved FROM (SELECT * FROM notices WHERE "
           "destination = ? ORDER BY event IN ('job_began', 'job_ended'), id LIMIT ?) ORDER BY id",
           destination, most_listed);
       rows.next();) {
    bundle.events.push_back({rows.get<Topic>(), rows.get<Instant>(), rows.get<std::string>(),
                             rows.get<std::string>(), rows.get<bool>()});
  }
  return all;
}

std::vector<AuditEntry> Tidings::audit(const AuditFilter& filter) {
  std::vector<AuditEntry> all;
  for (Rows rows = db_.query(
           "SELECT * FROM audit WHERE time >= ?1 AND (?2 IS NULL OR user = ?2) "
           "AND (?3 IS NULL OR instr(action || '.', ?3 || '.') = 1) AND (?4 IS NULL OR id < ?4) "
           "ORDER BY id DESC LIMIT ?5",
           filter.since, filter.user, filter.action, filter.before, filter.limit);
       rows.next();) {
    all.push_back({rows.get<std::int64_t>(), rows.get<Instant>(), rows.get<std::string>(),
                   rows.get<std::string>(), rows.get<std::string>(), rows.get<std::string>()});
  }
  return all;
}

}  // namespace sheaf::store
