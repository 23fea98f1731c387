#include "classad/analysis.h"

#include <gmock/gmock.h>

#include "base/text.h"
#include "classad/cases.h"

namespace sheaf::classad {
namespace {

using testing::ElementsAre;

std::string spelled(const Reference& reference) {
  const std::string side = reference.side == Side::my ? "MY." : "TARGET.";
  return reference.side == Side::either ? reference.name : side + reference.name;
}

std::vector<std::string> clauses_of(std::string_view text) {
  std::vector<std::string> texts;
  for (const Expr& clause : clauses(expr_of(text))) texts.push_back(clause.text());
  return texts;
}

std::string mentioned(std::string_view text) {
  const Mentions found = mentions(expr_of(text));
  std::vector<std::string> words;
  words.reserve(found.attributes.size());
  for (const Reference& reference : found.attributes) words.push_back(spelled(reference));
  if (found.time) words.emplace_back("<time>");
  if (found.unknown_names) words.emplace_back("<any>");
  return join(words, " ");
}

std::string recognised(std::string_view text) {
  const std::optional<Comparison> found = as_comparison(expr_of(text));
  if (!found) return "none";
  return spelled(found->attribute) + " " + std::string(symbol_of(found->relation)) + " " +
         found->constant.text();
}

TEST(Clauses, LookThroughParentheses) {
  EXPECT_THAT(clauses_of("((a && (b || c)) && !(d && e))"),
              ElementsAre("a", "b || c", "!(d && e)"));
  EXPECT_THAT(clauses_of("a && b || c"), ElementsAre("a && b || c"));
  EXPECT_THAT(clauses_of("a && b ? c : d"), ElementsAre("a && b ? c : d"));
}

TEST(Mentions, NameEachAttributeOnceWithItsSide) {
  EXPECT_EQ(mentioned("Memory > my.Need && MEMORY < target.Disk + TARGET.memory + .x"),
            "Memory MY.Need TARGET.Disk TARGET.memory MY.x");
  EXPECT_EQ(mentioned("member(TARGET.Gpu.Model, {a, [b = c]}) ? d[e] : f"), "TARGET.Gpu a c d e f");
}

TEST(Mentions, TellOfTheTimeAndOfHiddenNames) {
  EXPECT_EQ(mentioned("time() > 1"), "<time>");
  EXPECT_EQ(mentioned("TARGET.CurrentTime"), "<time>");
  EXPECT_EQ(mentioned("absTime(a)"), "a");
  EXPECT_EQ(mentioned("random(9)"), "TARGET.Name <time>");
  EXPECT_EQ(mentioned("eval(a)"), "a <time> <any>");
  EXPECT_EQ(mentioned("TARGET[a]"), "a <any>");
  EXPECT_EQ(mentioned("a.parent.b"), "a <any>");
}

// The scheduler treats nodes as alike when they agree on what is mentioned.
TEST(Mentions, AreAllThatAValueDependsOn) {
  int checked = 0;
  for (const Case& each : generated_cases(3, 5000)) {
    const Expr expr = expr_of(each.expression);
    const std::array whole{ad_of(each.my), ad_of(each.target)};
    std::array<Ad, 2> kept;
    bool knowable = true;
    for (std::vector<std::pair<std::size_t, Expr>> unread{{0, expr}}; !unread.empty();) {
      const std::size_t owner = unread.back().first;
      const Mentions found = mentions(unread.back().second);
      unread.pop_back();
      knowable = knowable && !found.unknown_names;
      for (const auto& [side, name] : found.attributes) {
        const bool own = side == Side::my || (side == Side::either && whole[owner].find(name));
        const std::size_t ad = own ? owner : 1 - owner;
        const Expr* definition = whole[ad].find(name);
        if (definition == nullptr || kept[ad].find(name) != nullptr) continue;
        kept[ad].set(name, *definition);
        unread.emplace_back(ad, *definition);
      }
    }
    if (!knowable) continue;
    ++checked;
    EXPECT_EQ(evaluate(expr, kept[0], kept[1], test_time).text(), answer(each))
        << each.expression << " with " << each.my << " and " << each.target;
  }
  EXPECT_GT(checked, 3000);
}

TEST(Comparisons, PutTheAttributeFirst) {
  EXPECT_EQ(recognised("(Memory >= 4 * 1024)"), "Memory >= 4096");
  EXPECT_EQ(recognised("-2 < (TARGET.Cpus)"), "TARGET.Cpus > -2");
  EXPECT_EQ(recognised(R"("LINUX" isnt MY.OpSys)"), R"(MY.OpSys =!= "LINUX")");
  for (const char* other : {"a > b", "a + 1 > 2", "a == 1 == true", "a > time()", "1 < 2", "a + 1",
                            "a.b == 1", "CurrentTime > 1", "a"}) {
    EXPECT_EQ(recognised(other), "none") << other;
  }
}

}  // namespace
}  // namespace sheaf::classad
