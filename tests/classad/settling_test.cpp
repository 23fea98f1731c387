// What is left of an expression once one side is known.
#include <gtest/gtest.h>

#include "classad/analysis.h"
#include "classad/evaluate.h"

namespace sheaf::classad {
namespace {

const Instant kNow{Seconds{1000}};

Ad ad_of(const char* text) { return *evaluate(parse(text).value(), {}, {}, kNow).if_ad(); }

TEST(Settling, LeavesOnlyWhatDependsOnTheTargetAndKeepsTheTruth) {
  const Ad my = ad_of("[Idle = 20; Limit = Idle * 2; Friends = {\"ann\"}]");
  for (const auto& [whole, rest] :
       {std::pair("Idle > 10", "true"),
        {"Idle > 30 && Owner == \"ann\"", "false"},
        {"Idle > 10 && (time() > 5) && Owner == \"ann\"", "Owner == \"ann\""},
        {"Idle > 30 || TARGET.Cpus < MY.Limit", "TARGET.Cpus < 40"},
        {"(Idle > 10 || Cpus > 1) && !(Cpus > Idle)", "!(Cpus > 20)"},
        {"member(Owner, Friends) ? Idle : -Cpus", "member(Owner, {\"ann\"}) ? 20 : -Cpus"},
        {"MY.Missing > 1 || TARGET.Idle > 1", "undefined || TARGET.Idle > 1"}}) {
    const Expr expr = parse(whole).value();
    const Expr left = settled(expr, my, kNow);
    EXPECT_EQ(left.text(), parse(rest).value().text());
    for (const char* job :
         {"[Owner = \"ann\"; Cpus = 1]", "[Owner = \"bob\"; Cpus = 50; Idle = 2]", "[]"}) {
      const Ad target = ad_of(job);
      EXPECT_EQ(evaluate(parse(left.text()).value(), {}, target, {}).is_true(),
                evaluate(expr, my, target, kNow).is_true())
          << whole << " for " << job;
    }
  }
}

TEST(Settling, LooksAtAnAttributeOnceHoweverManyReferToIt) {
  Ad my = ad_of("[a30 = true; b30 = true]");
  for (int level = 0; level < 30; ++level) {
    const std::string next = std::to_string(level + 1);
    const Expr either = parse(std::string("a").append(next).append(" || b").append(next)).value();
    for (const char* name : {"a", "b"}) my.set(name + std::to_string(level), either);
  }
  EXPECT_EQ(settled(parse("a0").value(), my, kNow).text(), "true");
}

}  // namespace
}  // namespace sheaf::classad
