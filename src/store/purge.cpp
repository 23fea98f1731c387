#include "store/purge.h"

#include <map>
#include <set>
#include <vector>

#include "model/workflow.h"

namespace sheaf::store {
namespace {

constexpr std::int64_t kMostJobs = 1000;
constexpr std::int64_t kMostAccounts = 5000;

JobId eldest_of(Database& db, JobId job) {
  while (const auto head =
             db.one<JobId>("SELECT coalesce(workflow, parent) AS head FROM job_content "
                           "WHERE job = ? AND head IS NOT NULL",
                           job))
    job = *head;
  return job;
}

// A workflow's steps have the ids that follow its own, so they need no index.
bool has_family_expired(Database& db, JobId eldest, Instant before) {
  return !db.query(
                "WITH RECURSIVE family(head) AS (VALUES (?1) "
                "UNION SELECT job FROM family JOIN job_content ON parent = head "
                "UNION SELECT step.job FROM family "
                "CROSS JOIN job_content first ON first.job = head + 1 AND first.workflow = head "
                "CROSS JOIN job_content step "
                "ON step.job BETWEEN head AND head + ?3 AND step.workflow = head) "
                "SELECT 1 FROM family JOIN jobs ON id = head WHERE NOT ended OR end_time >= ?2",
                eldest, before, kMaxSteps)
              .next();
}

// How a job has ended depends on its steps and children, so all of a family go together.
std::vector<JobId> expired(Database& db, Instant before, std::int64_t most) {
  std::vector<JobId> jobs;
  std::map<JobId, bool> families;
  for (Rows rows = db.query(
           "SELECT id, coalesce(workflow, parent) IS NULL "
           "AND NOT EXISTS (SELECT 1 FROM job_content WHERE parent = id) "
           "AND NOT EXISTS (SELECT 1 FROM job_content WHERE job = id + 1 AND workflow = id) "
           "FROM jobs INDEXED BY ended_jobs LEFT JOIN job_content ON job = id "
           "WHERE ended AND end_time < ? AND id NOT IN (SELECT job FROM visits) "
           "AND NOT EXISTS (SELECT 1 FROM attempts WHERE job = jobs.id AND NOT ended) "
           "ORDER BY end_time",
           before);
       std::ssize(jobs) < most && rows.next();) {
    const auto job = rows.get<JobId>();
    if (const bool is_alone = rows.get<bool>(); !is_alone) {
      const auto [family, is_new] = families.try_emplace(eldest_of(db, job));
      if (is_new) family->second = has_family_expired(db, family->first, before);
      if (!family->second) continue;
    }
    jobs.push_back(job);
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
        "DELETE FROM blobs WHERE id = ?1 "
        "AND NOT EXISTS (SELECT 1 FROM job_content WHERE script = ?1) "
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
