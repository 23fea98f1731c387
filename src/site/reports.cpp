#include "site/reports.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <unordered_map>
#include <unordered_set>

#include "base/posix.h"
#include "base/text.h"
#include "core/accounts.h"
#include "formats/values.h"
#include "reports/reckoner.h"
#include "reports/series.h"

namespace sheaf::site {
namespace {

constexpr std::chrono::days kUsualPeriod{30};
constexpr std::int64_t kUsualPoints = 200;
constexpr int kNiceness = 10;

// An attempt that ends meanwhile is in both, and counts as it was when the question came.
Result<Report> reckon(reports::Reckoner& reckoner, const reports::Question& question,
                      store::Accounts accounts, const std::vector<UseRecord>& open) {
  std::unordered_set<AttemptId> counted;
  Instant earliest_end = Instant::max();
  for (const UseRecord& record : open) {
    counted.insert(record.attempt);
    earliest_end = std::min(earliest_end, record.start_time);
    if (const auto party = reckoner.enrol(record)) reckoner.add(*party, record);
  }
  std::unordered_map<std::int64_t, std::size_t> parties;
  for (const auto& [id, labels] : accounts.labels()) {
    if (const auto party = reckoner.enrol(labels)) parties.emplace(id, *party);
  }
  accounts.uses({question.from}, question.until, [&](std::int64_t labels, const Use& use) {
    const auto party = parties.find(labels);
    if (party != parties.end() && (use.end_time < earliest_end || !counted.contains(use.attempt)))
      reckoner.add(party->second, use);
    return !reckoner.is_too_large();
  });
  accounts.samples(question.from, question.until, [&](const Sample& it) { reckoner.add(it); });
  return reckoner.finish();
}

UsePage page_of(const reports::Question& question, store::Accounts accounts,
                store::Accounts::Place after) {
  std::map<std::int64_t, Labels> selected;
  for (const auto& [id, stored] : accounts.labels()) {
    if (Labels labels = question.spelled_out(stored); question.selects(labels))
      selected.emplace(id, std::move(labels));
  }
  UsePage page;
  accounts.uses(after, question.until, [&](std::int64_t labels, const Use& use) {
    if (use.end_time >= question.until) return false;
    if (selected.contains(labels)) page.attempts.push_back({selected.at(labels), use});
    if (std::ssize(page.attempts) < kPageSize) return true;
    page.next = fmt::format("{}.{}", use.end_time.time_since_epoch().count(), raw(use.attempt));
    return false;
  });
  return page;
}

}  // namespace

std::vector<Route> Reports::routes() {
  return {{"GET", "/v1/report", {Role::user}, std::bind_front(&Reports::report, this)},
          {"GET", "/v1/report/attempts", {Role::user}, std::bind_front(&Reports::attempts, this)},
          {"GET", "/v1/report/series", {Role::user}, std::bind_front(&Reports::series, this)}};
}

// On Linux a thread has a niceness of its own.
void Reports::give_way() { setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), kNiceness); }

Result<reports::Question> Reports::question_in(const Call& call) const {
  reports::Question question{site_};
  question.until = SHEAF_TRY(call.time("until")).value_or(wall_clock() + Duration{1});
  question.from = SHEAF_TRY(call.time("from")).value_or(question.until - kUsualPeriod);
  const std::string by = lower(call.parameter("by").value_or(""));
  for (const std::string_view word : words_in(by, ", ")) question.by.emplace_back(word);
  for (const reports::Label& label : reports::kLabels) {
    if (auto value = call.parameter(label.word))
      question.where.push_back({std::string(label.word), *std::move(value)});
  }
  const auto offset = parse_integer<int>(call.parameter("utc_offset_s").value_or("0"));
  if (!offset) return invalid("utc_offset_s must be a whole number");
  question.utc_offset = Seconds{*offset};
  SHEAF_TRY(reports::steps_of(question));
  return question;
}

Result<void> Reports::report(const Call& call) {
  const reports::Question question = SHEAF_TRY(question_in(call));
  auto reckoner = SHEAF_TRY(reports::Reckoner::start(question));
  for (const Sample& sample : chronicle_.open_samples()) reckoner.add(sample);
  read(
      call,
      [question, reckoner = std::move(reckoner),
       open = core::open_accounts(driver_.state(), wall_clock())](
          store::Reader& reader) mutable -> Result<std::string> {
        return as_utf8(to_json(SHEAF_TRY(reckon(reckoner, question, reader.accounts(), open))));
      },
      [call](const Result<std::string>& json) { call.answer_verbatim(json); });
  return {};
}

Result<void> Reports::attempts(const Call& call) {
  const reports::Question question = SHEAF_TRY(question_in(call));
  store::Accounts::Place after{question.from};
  if (const auto text = call.parameter("after")) {
    const auto [time, attempt] = cut(*text, '.');
    const auto ms = parse_integer<std::int64_t>(time);
    const auto id = parse_integer<std::uint64_t>(attempt);
    if (!ms || !id) return invalid("after must be the `next` of a page");
    after = {Instant{Duration{*ms}}, AttemptId{*id}};
  }
  read(
      call,
      [question, after](store::Reader& reader) -> Result<UsePage> {
        return page_of(question, reader.accounts(), after);
      },
      [call](const Result<UsePage>& page) { call.answer(page); });
  return {};
}

Result<void> Reports::series(const Call& call) {
  const reports::Question question = SHEAF_TRY(question_in(call));
  const std::int64_t points = SHEAF_TRY(call.number("points", kPageSize)).value_or(kUsualPoints);
  read(
      call,
      [question, points, pool = call.parameter("pool"), open = chronicle_.open_samples()](
          store::Reader& reader) -> Result<std::vector<SeriesPoint>> {
        reports::Series series(question.from, question.until, std::max<std::int64_t>(points, 1));
        const auto add = [&](const Sample& it) {
          if (!pool || same_name(it.pool, *pool)) series.add(it);
        };
        std::ranges::for_each(open, add);
        reader.accounts().samples(question.from, question.until, add);
        return series.points();
      },
      [call](const Result<std::vector<SeriesPoint>>& series) { call.answer(series); });
  return {};
}

}  // namespace sheaf::site
