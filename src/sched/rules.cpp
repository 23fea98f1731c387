#include "sched/rules.h"

#include <cmath>

#include "classad/analysis.h"
#include "classad/evaluate.h"
#include "sched/ads.h"

namespace sheaf::sched {
namespace {

using classad::Ad;
using classad::Expr;
using classad::Value;

constexpr std::string_view kWaited = "Waited";

Ad priority_ad(const Profile& job, Duration waited) {
  Ad ad = job_ad(job);
  ad.set(kWaited, Value::integer(std::chrono::floor<Seconds>(waited).count()));
  return ad;
}

Ad admission_ad(const Profile& job, const Terms& terms) {
  Ad ad = job_ad(job);
  ad.set("JobName", Value::string(terms.name));
  ad.set("Account", Value::string(terms.account));
  ad.set("Tasks", Value::integer(terms.array ? terms.array->size() : 1));
  return ad;
}

}  // namespace

std::vector<std::string> rule_attributes(bool for_priority) {
  const Ad ad = for_priority ? priority_ad({}, {}) : admission_ad({}, {});
  std::vector<std::string> names;
  for (const Ad::Attribute& attribute : ad.attributes()) names.push_back(attribute.name);
  return names;
}

Rules::Rules(const Policy& policy) {
  for (const Queue& queue : policy.queues) {
    if (!queue.admit.empty()) queue_admissions_.emplace_back(&queue, expression_of(queue.admit));
    favours_ = favours_ || queue.priority != policy.queues.front().priority;
  }
  for (const Rule& rule : policy.rules) {
    if (!rule.admit.empty()) admissions_.emplace_back(&rule, expression_of(rule.admit));
    if (rule.priority.empty()) continue;
    const classad::Mentions mentions =
        classad::mentions(priorities_.emplace_back(expression_of(rule.priority)));
    const auto is_wait = [](const classad::Reference& it) { return same_name(it.name, kWaited); };
    varies_ = varies_ || mentions.time || mentions.unknown_names ||
              std::ranges::any_of(mentions.attributes, is_wait);
    favours_ = true;
  }
}

const Rule* Rules::refuser(const Profile& job, const Terms& terms, Instant now) const {
  if (admissions_.empty()) return nullptr;
  const Ad ad = admission_ad(job, terms);
  for (const auto& [rule, expr] : admissions_) {
    if (!classad::evaluate(expr, ad, {}, now).is_true()) return rule;
  }
  return nullptr;
}

bool Rules::admits(const Queue& queue, const Profile& job, const Terms& terms, Instant now) const {
  return std::ranges::all_of(queue_admissions_, [&](const auto& entry) {
    return entry.first != &queue ||
           classad::evaluate(entry.second, admission_ad(job, terms), {}, now).is_true();
  });
}

double Rules::priority(const Profile& job, Duration waited, Instant now) const {
  if (priorities_.empty()) return 0;
  const Ad ad = priority_ad(job, waited);
  double sum = 0;
  for (const Expr& expr : priorities_) {
    const double value = classad::evaluate(expr, ad, {}, now).as_number().value_or(0);
    if (std::isfinite(sum + value)) sum += value;
  }
  return sum;
}

}  // namespace sheaf::sched
