// Reports against sums that can be done by hand, and the laws that any report must obey.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "model/policy.h"
#include "reports/reckoner.h"
#include "reports/series.h"
#include "reports/sheets.h"
#include "reports/swf.h"

namespace sheaf::reports {
namespace {

using namespace std::chrono_literals;
using testing::DoubleEq;
using testing::ElementsAre;
using testing::HasSubstr;

Instant at(const std::string& time) { return parse_rfc3339("2027-" + time + ":00Z").value(); }

UseRecord ran(Labels labels, Instant start, Duration run, int cpus = 1, Duration wait = {}) {
  return {std::move(labels),
          {.start_time = start,
           .end_time = start + run,
           .run = run,
           .cpus = cpus,
           .wait = wait,
           .length = run}};
}

Report reckon(Question question, const std::vector<UseRecord>& records,
              const std::vector<Sample>& samples = {}) {
  question.site = "here";
  Reckoner reckoner = Reckoner::start(question).value();
  for (const UseRecord& record : records) {
    if (const auto party = reckoner.enrol(record)) reckoner.add(*party, record);
  }
  for (const Sample& sample : samples) reckoner.add(sample);
  return reckoner.finish().value();
}

std::string csv(const Report& report, std::string_view name) {
  return as_csv(*find_named(sheets_of(report), name));
}

template <class Row, class Part>
auto each(const std::vector<Row>& rows, Part part) {
  std::vector<std::remove_cvref_t<decltype(rows[0].*part)>> all;
  all.reserve(rows.size());
  for (const Row& row : rows) all.push_back(row.*part);
  return all;
}

const Question kJanuary{.from = at("01-01T00:00"), .until = at("02-01T00:00")};

TEST(Reports, WhatRanWhileNobodyCountedTheNodesWasAvailable) {
  const Report report = reckon(kJanuary, {ran({.user = "ann"}, at("01-04T00:00"), 2h, 4)});
  EXPECT_EQ(report.available_cpu_hours, 8);
  EXPECT_EQ(report.utilisation, 1);
}

TEST(Reports, OneOfTooManyRowsIsRefused) {
  Question question = kJanuary;
  question.by = {"user", "hour"};
  Reckoner reckoner = Reckoner::start(question).value();
  int users = 0;
  while (!reckoner.is_too_large()) {
    const UseRecord record = ran({.user = std::to_string(++users)}, question.from, 500h);
    reckoner.add(reckoner.enrol(record).value_or(0), record);
  }
  EXPECT_EQ(users, 400);  // Each has a row for the hour in which it ends, too.
  EXPECT_THAT(reckoner.finish().error().message, HasSubstr("more than 200000 rows"));
}

TEST(Reports, HoursAreSplitWhereLocalDaysEndAndTheJobCountsWhereItEnds) {
  const Report report = reckon(
      {.from = at("01-04T00:00"), .until = at("01-06T00:00"), .by = {"day"}, .utc_offset = 1h},
      {ran({}, at("01-03T22:00"), 27h, 2)},
      {{at("01-04T11:00"), at("01-05T11:00"), "p", "", 240h}});
  ASSERT_EQ(report.rows.size(), 2U);
  EXPECT_THAT(report.rows[1].key, ElementsAre("2027-01-05"));
  EXPECT_THAT(each(report.rows, &Totals::cpu_hours), ElementsAre(DoubleEq(46), DoubleEq(4)));
  EXPECT_THAT(each(report.rows, &Totals::available_cpu_hours), ElementsAre(120, 120));
  EXPECT_THAT(each(report.rows, &Totals::jobs), ElementsAre(0, 1));
  EXPECT_EQ(report.mean_wait_s, std::nullopt) << "it began before the period";
  EXPECT_THAT(report.utilisation, testing::Optional(DoubleEq(50.0 / 240)));
}

TEST(Reports, WaitsAndLengthsFallIntoTheBandThatTheyAreUnder) {
  const Instant start = at("01-10T00:00");
  const Report report = reckon(kJanuary, {ran({}, start, 59s, 1, 119s), ran({}, start, 1h, 4, 2min),
                                          ran({}, start, 2h, 1, 3h), ran({}, start, 200h, 2, 8h)});
  EXPECT_THAT(each(report.waits, &Band::jobs), ElementsAre(1, 1, 0, 1, 1));
  EXPECT_THAT(each(report.waits, &Band::parallel_jobs), ElementsAre(0, 1, 0, 0, 1));
  EXPECT_THAT(each(report.lengths, &Band::jobs), ElementsAre(1, 0, 0, 2, 0, 0, 1));
  EXPECT_EQ(report.lengths[3].cpu_hours, 6);
  EXPECT_EQ(report.parallel_cpu_hours, 404);
}

TEST(Reports, OwnersAndTheLedgerSayWhoLentToWhom) {
  const Instant start = at("01-10T00:00");
  const Report report =
      reckon(kJanuary,
             {ran({.group = "chem", .pool = "c", .owner = "chem", .is_own = true}, start, 1h),
              ran({.group = "bio", .pool = "c", .owner = "chem"}, start, 2h),
              ran({.group = "others", .pool = "c", .owner = "chem", .home = "far"}, start, 4h),
              ran({.group = "chem", .pool = "c", .owner = "chem", .site = "far"}, start, 8h)},
             {{start, start + 10h, "c", "chem", 20h}});
  EXPECT_EQ(csv(report, "owners"),
            "name,owned_cpu_hours,cpu_hours,of_owned,lent_cpu_hours,borrowed_cpu_hours\n"
            "chem,20.000000,9.000000,0.450000,6.000000,8.000000\nbio,0.000000,2.000000,,0.000000,2."
            "000000\n");
  EXPECT_THAT(each(report.ledger, &LedgerRow::lender_site), ElementsAre("far", "here", "here"));
  EXPECT_THAT(each(report.ledger, &LedgerRow::borrower), ElementsAre("chem", "", "bio"));
  EXPECT_THAT(each(report.pools, &Totals::cpu_hours), ElementsAre(7)) << "not the other site's c";
  EXPECT_THAT(report.utilisation, testing::Optional(DoubleEq(0.35)));
}

TEST(Reports, EstimatesAndMemoryAreOfTheJobsThatHadThem) {
  std::vector<UseRecord> records(11, ran({}, at("01-10T00:00"), 1h));
  for (int n = 1; n <= 10; ++n) records[n].lateness = Seconds{n % 2 == 0 ? n : -n};
  records[0].memory_mib = 4096;
  records[0].peak_memory_kib = std::int64_t{1} << 20;
  const Report report = reckon(kJanuary, records);
  EXPECT_THAT(csv(report, "estimates"), HasSubstr("\n10,0.500000,5.000000,9.000000\n"));
  EXPECT_THAT(csv(report, "memory"), HasSubstr("\n4.000000,1.000000,0.250000\n"));
}

TEST(Reports, AnyGroupingAndAnyCutOfThePeriodAddUpToTheWhole) {
  std::mt19937 random(1);
  std::vector<UseRecord> records;
  records.reserve(500);
  for (int n = 0; n < 500; ++n) {
    records.push_back(ran({.user = std::to_string(random() % 7), .site = n % 3 == 0 ? "far" : ""},
                          at("01-01T00:00") + 1h * (random() % 600), 1h * (random() % 100),
                          1 + n % 4));
  }
  const Report whole = reckon(kJanuary, records);
  ASSERT_EQ(whole.jobs, 500);
  for (const char* unit : {"hour", "day", "week", "month", "site"}) {
    const Instant cut = kJanuary.from + 1h * (1 + random() % 700);
    Totals sum;
    for (const Question& part : {Question{"", kJanuary.from, cut, {"user", unit}},
                                 Question{"", cut, kJanuary.until, {"user", unit}}}) {
      for (const ReportRow& row : reckon(part, records).rows) {
        sum.jobs += row.jobs;
        sum.cpu_hours += row.cpu_hours;
      }
    }
    EXPECT_EQ(sum.jobs, whole.jobs) << unit;
    EXPECT_NEAR(sum.cpu_hours, whole.cpu_hours, 1e-6) << unit;
  }
}

TEST(Sheets, ANameIsNeverAFormulaAndStaysInItsCell) {
  const Sheet sheet{.columns = {"a"},
                    .rows = {{"=1+1"}, {" @x"}, {"a,\"b\""}, {"two\nlines"}, {-1.5}}};
  EXPECT_EQ(as_csv(sheet), "a\n'=1+1\n' @x\n\"a,\"\"b\"\"\"\ntwo\\nlines\n-1.500000\n");
}

TEST(Sheets, ATimeHasUnitsForPeopleAndIsSecondsInASpreadsheet) {
  EXPECT_EQ(in_words(Cell(Span{5400})), "1 h 30 min");
  EXPECT_EQ(in_words(Cell(Span{-90})), "-1 min 30 s");
  EXPECT_EQ(as_csv({.columns = {"wait_s"}, .rows = {{Span{5400}}}}), "wait_s\n5400.000000\n");
}

TEST(Series, ASampleIsSpreadOverTheStepsThatItCovers) {
  Series series(at("01-01T00:00"), at("01-01T04:00"), 4);
  series.add({at("01-01T00:30"), at("01-01T02:00"), "p", "", 12h, 3h});
  EXPECT_THAT(each(series.points(), &SeriesPoint::cpus),
              ElementsAre(DoubleEq(4), DoubleEq(8), 0, 0));
}

TEST(Series, ASteadyNumberOfCpusIsExactWhereverTheSamplesAreCut) {
  const Instant from = at("01-01T00:00");
  for (Duration cut = 1ms; cut < 700ms; cut += 1ms) {
    Series series(from, from + 701ms, 3);
    series.add({from, from + cut, "p", "", 4 * cut, 0ms});
    series.add({from + cut, from + 1s, "p", "", 4 * (1s - cut), 0ms});
    ASSERT_THAT(each(series.points(), &SeriesPoint::cpus), ElementsAre(4, 4, 4)) << cut.count();
  }
}

TEST(Swf, LinesAreInTheOrderOfSubmissionWithFiguresForEachProcessor) {
  UseRecord wide = ran({.user = "ann"}, at("01-01T01:00"), 100s, 8, 1h);
  wide.nodes = 2;
  wide.memory_mib = 4;
  wide.peak_memory_kib = 400;
  wide.cpu_time = 720s;
  wide.time_limit = 200s;
  UseRecord early = ran({.user = "bob"}, at("01-01T00:01"), 5s);
  early.ending = Ending::cancelled;
  EXPECT_THAT(as_swf({early, wide}, "here", 8),
              testing::EndsWith("\n1 0 3600 100 8 90 100 8 200 1024 1 1 1 -1 1 1 -1 -1\n2 60 0 5 1 "
                                "0 0 1 -1 -1 5 2 1 -1 1 1 -1 -1\n"));
}

}  // namespace
}  // namespace sheaf::reports
