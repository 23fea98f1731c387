// report.h: what /v1/report and its neighbours give. Fields may be added, never changed.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "model/accounting.h"
#include "model/grid_views.h"
#include "model/provision.h"

namespace sheaf {

struct Totals {
  std::int64_t jobs = 0;  // That ran, and ended in the period. Each task of an array counts.
  std::int64_t failed = 0;
  std::int64_t attempts = 0;
  double cpu_hours = 0;  // Allocated.
  double used_cpu_hours = 0;
  double lost_cpu_hours = 0;
  double gpu_hours = 0;
  double cost = 0;
  std::optional<double> mean_wait_s;
  double available_cpu_hours = 0;     // At this site.
  std::optional<double> utilisation;  // Of those, from 0 to 1.
};
BOOST_DESCRIBE_STRUCT(Totals, (),
                      (jobs, failed, attempts, cpu_hours, used_cpu_hours, lost_cpu_hours, gpu_hours,
                       cost, mean_wait_s, available_cpu_hours, utilisation))

struct ReportRow : Totals {
  std::vector<std::string> key;  // One for each word of Report::by.
};
BOOST_DESCRIBE_STRUCT(ReportRow, (Totals), (key))

struct OwnerRow {
  std::string name;
  double owned_cpu_hours = 0;  // That its nodes were available for.
  double cpu_hours = 0;        // That its jobs had, anywhere.
  double lent_cpu_hours = 0;
  double borrowed_cpu_hours = 0;
};
BOOST_DESCRIBE_STRUCT(OwnerRow, (),
                      (name, owned_cpu_hours, cpu_hours, lent_cpu_hours, borrowed_cpu_hours))

// One step of a distribution.
struct Band {
  std::string label;
  std::int64_t jobs = 0;
  std::int64_t parallel_jobs = 0;
  double cpu_hours = 0;
};
BOOST_DESCRIBE_STRUCT(Band, (), (label, jobs, parallel_jobs, cpu_hours))

struct MoveRow {
  std::string home;
  std::string site;
  std::int64_t jobs = 0;
  double cpu_hours = 0;
  std::int64_t compared = 0;  // The jobs for which their home had an offer of its own.
  double saved_hours = 0;     // By those, until their results were home.
};
BOOST_DESCRIBE_STRUCT(MoveRow, (), (home, site, jobs, cpu_hours, compared, saved_hours))

// An error above zero is a start that came late.
struct EstimateErrors {
  std::int64_t jobs = 0;
  std::optional<double> mean_error_s;
  std::optional<double> median_absolute_error_s;
  std::optional<double> p90_absolute_error_s;
};
BOOST_DESCRIBE_STRUCT(EstimateErrors, (),
                      (jobs, mean_error_s, median_absolute_error_s, p90_absolute_error_s))

// Of the jobs that asked for memory, on one of their nodes.
struct MemoryUse {
  double requested_gib_hours = 0;
  double used_gib_hours = 0;  // At their peaks.
  std::vector<Band> bands;    // By the part of it that they used.
};
BOOST_DESCRIBE_STRUCT(MemoryUse, (), (requested_gib_hours, used_gib_hours, bands))

struct LedgerRow {
  std::string lender_site;
  std::string lender;  // Empty if the pool has no owner.
  std::string pool;
  std::string borrower_site;
  std::string borrower;  // A group, or empty for a visitor.
  double cpu_hours = 0;
  double gpu_hours = 0;
  double cost = 0;
};
BOOST_DESCRIBE_STRUCT(LedgerRow, (),
                      (lender_site, lender, pool, borrower_site, borrower, cpu_hours, gpu_hours,
                       cost))

struct Report : Totals {
  std::string site;
  Instant from{};
  Instant until{};
  std::vector<std::string> by;
  std::vector<ReportRow> rows;
  std::vector<ReportRow> pools;      // This site's.
  std::vector<ReportRow> top_users;  // By CPU hours.
  std::vector<OwnerRow> owners;
  std::vector<Band> waits;
  std::vector<Band> lengths;
  std::int64_t parallel_jobs = 0;
  double parallel_cpu_hours = 0;
  std::vector<MoveRow> moves;
  EstimateErrors estimates;
  MemoryUse memory;
  std::vector<LedgerRow> ledger;
};
BOOST_DESCRIBE_STRUCT(Report, (Totals),
                      (site, from, until, by, rows, pools, top_users, owners, waits, lengths,
                       parallel_jobs, parallel_cpu_hours, moves, estimates, memory, ledger))

struct UsePage {
  std::vector<UseRecord> attempts;  // In the order of their ends.
  std::optional<std::string> next;  // The `after` of the next page.
};
BOOST_DESCRIBE_STRUCT(UsePage, (), (attempts, next))

// Means over the step that begins at `time`.
struct SeriesPoint {
  Instant time{};
  double cpus = 0;
  double busy_cpus = 0;
  double waiting = 0;
};
BOOST_DESCRIBE_STRUCT(SeriesPoint, (), (time, cpus, busy_cpus, waiting))

struct SiteWeather : PeerView {
  std::vector<PoolLoad> pools;
  std::int64_t sent_bytes = 0;  // Of jobs' files, to it and from it, since this site started.
  std::int64_t received_bytes = 0;
};
BOOST_DESCRIBE_STRUCT(SiteWeather, (PeerView), (pools, sent_bytes, received_bytes))

}  // namespace sheaf
