#include "store/purge.h"

#include <set>
#include <vector>

namespace sheaf::store {
namespace {

constexpr std::int64_t kMostJobs = 1000;
constexpr std::int64_t kMostAccounts = 5000;

std::vector<JobId> expired(Database& db, Instant before, std::int64_t most) {
  std::vector<JobId> jobs;
  for (Rows rows = db.query(
           "SELECT id FROM jobs INDEXED BY ended_jobs LEFT JOIN job_content ON job = id "
           "WHERE ended AND jobs.end_time < ?1 AND id NOT IN (SELECT job FROM visits) "
           "AND NOT EXISTS (SELECT 1 FROM attempts WHERE job = jobs.id AND NOT ended) "
           "AND NOT EXISTS (SELECT 1 FROM jobs head WHERE head.id IN (workflow, parent) "
           "AND (NOT head.ended OR head.end_time >= ?1)) "
           "AND NOT EXISTS (SELECT 1 FROM job_content its JOIN jobs child ON child.id = its.job "
           "WHERE its.parent = jobs.id AND NOT child.ended) "
           "ORDER BY end_time LIMIT ?2",
           before, most);
       rows.next();) {
    jobs.push_back(rows.get<JobId>());
  }
  return jobs;
}

}  // namespace

void write(Database& db, const Purge& purge) {
  std::set<std::int64_t> blobs;
  for (const JobId job : expired(db, purge.jobs_before, kMostJobs)) {
    if (Rows rows = db.query("SELECT script, environment FROM job_content WHERE job = ?", job);
        rows.next())
      blobs.insert({rows.get<std::int64_t>(), rows.get<std::int64_t>()});
    for (const char* sql :
         {"DELETE FROM jobs WHERE id = ?", "DELETE FROM job_terms WHERE job = ?",
          "DELETE FROM job_content WHERE job = ?", "DELETE FROM sweep_rows WHERE job = ?",
          "DELETE FROM ranges WHERE job = ?", "DELETE FROM tasks WHERE job = ?",
          "DELETE FROM attempts WHERE job = ?", "DELETE FROM events WHERE job = ?",
          "DELETE FROM set_aside WHERE job = ?"}) {
      db.run(sql, job);
    }
  }
  for (const std::int64_t blob : blobs) {
    db.run(
        "DELETE FROM blobs WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM job_content WHERE script = "
        "?1) "
        "AND NOT EXISTS (SELECT 1 FROM job_content WHERE environment = ?1)",
        blob);
  }
  db.run(
      "DELETE FROM uses WHERE (end_time, attempt) IN "
      "(SELECT end_time, attempt FROM uses WHERE end_time < ? LIMIT ?)",
      purge.accounts_before, kMostAccounts);
}

bool has_work(Database& db, const Purge& purge) {
  return !expired(db, purge.jobs_before, 1).empty() ||
         db.query("SELECT 1 FROM uses WHERE end_time < ? LIMIT 1", purge.accounts_before).next();
}

}  // namespace sheaf::store
