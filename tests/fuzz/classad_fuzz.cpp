// ClassAd expressions: parsing, printing, analysis and evaluation.

#include "base/text.h"
#include "classad/analysis.h"
#include "classad/evaluate.h"
#include "fuzz.h"

namespace sheaf {
namespace {

using namespace classad;

Ad ad_of(std::string_view text) { return *evaluate(certain(parse(text)), {}, {}, kNow).if_ad(); }

}  // namespace

void fuzz(std::string_view input) {
  static const Ad kJob = ad_of(R"([Cpus = 2; Owner = "ana"; Loop = Loop; Far = TARGET.Memory])");
  static const Ad kNode = ad_of(R"([Name = "c1"; Memory = 4096; Gpus = {[Model = "a100"]}])");
  const bool is_checked = accepted(parse_checked(input));
  const Result<Expr> expr = parse(input);
  must(expr || !is_checked);
  if (input.find('\0') == std::string_view::npos)
    must(*evaluate(certain(parse(quote(input))), {}, {}, kNow).if_string() == input);
  if (!accepted(expr)) return;

  const std::string text = expr->text();
  const Expr again = certain(parse(text));
  must(again.text() == text, text);

  // The ad refers to the expression and the expression to the ad, as a job's own attributes can.
  Ad job = kJob;
  job.set("x", *expr);
  constexpr Budget kBudget{.steps = 5000, .bytes = 1 << 18};
  const std::string value = evaluate_fully(*expr, job, kNode, kNow, kBudget).text();
  must(evaluate_fully(again, job, kNode, kNow, kBudget).text() == value, text);

  for (const Expr& clause : clauses(*expr)) std::ignore = as_comparison(clause);
  std::ignore = mentions(*expr);
  std::ignore = settled(*expr, kJob, kNow).text();
}

}  // namespace sheaf
