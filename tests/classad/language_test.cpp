// What the reference library cannot judge: messages, limits, the time, and our own way of printing.

#include <gmock/gmock.h>

#include <random>
#include <set>

#include "classad/cases.h"

namespace sheaf::classad {
namespace {

using testing::HasSubstr;

std::string repeated(std::string_view text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
}

std::string refusal(std::string_view text) {
  const Result<Expr> expr = parse_checked(text);
  if (expr) return "accepted";
  const Error& error = expr.error();
  return error.hint.empty() ? error.message : error.message + "; " + error.hint;
}

// An ad in which x0 is `first`, and each further attribute is `next` with '@' for the one before.
std::string ladder(const std::string& first, std::string_view next, int rungs) {
  std::string ad = "[x0 = " + first;
  for (int i = 1; i <= rungs; ++i) {
    ad += "; x" + std::to_string(i) + " = ";
    for (const char c : next) ad += c == '@' ? "x" + std::to_string(i - 1) : std::string(1, c);
  }
  return ad + "]";
}

TEST(Corpus, GivesTheWrittenValues) {
  for (const WrittenCase& each : written_cases()) {
    EXPECT_EQ(answer(each.asked), each.ours) << each.asked.expression;
  }
}

TEST(Parsing, AnErrorGivesThePlaceAndTheCause) {
  EXPECT_EQ(refusal(" // nothing"), "the expression is empty");
  EXPECT_EQ(refusal("Memory >"), "column 9: expected a value after '>'");
  EXPECT_EQ(refusal("a && (b || c"), "column 6: '(' is never closed");
  EXPECT_EQ(refusal("(a))"), "column 4: expected an operator, found ')'");
  EXPECT_EQ(refusal("a ? b"), "column 6: expected ':' after 'b'");
  EXPECT_EQ(refusal("{1 2}"), "column 4: expected ',' or '}', found '2'");
  EXPECT_EQ(refusal(R"(OpSys == "LINUX)"), "column 10: this \" is never closed");
  EXPECT_EQ(refusal("1 /* two"), "column 3: '/*' is never closed");
  EXPECT_EQ(refusal("a &&\r\n  \"é\" @"), "line 2, column 7: unexpected character '@'");
  EXPECT_EQ(refusal("a \x1b"), R"(column 3: unexpected character '\x1b')");
}

TEST(Parsing, CommonSlipsGetAHint) {
  EXPECT_EQ(refusal(R"(Arch = "X86_64")"),
            "column 6: expected an operator, found '='; write == to compare");
  const std::vector<std::pair<std::string, std::string>> slips{
      {"(a = 1)", "write == to compare"},
      {"a => 1", "write >="},
      {"a <> 1", "write !="},
      {"a === 1", "write == or =?="},
      {"a AND b", "write &&"},
      {"not a", "write !"},
      {"not(a)", "write !"},
      {"a in {1}", "member("},
      {"member(a, [1, 2])", "braces"},
      {"Memory > 4GB", "no units"},
      {"Name == \u201cc01\u201d", "straight double quotes"},
      {"Memory > $(need)", "without '$'"},
  };
  for (const auto& [text, hint] : slips) EXPECT_THAT(refusal(text), HasSubstr(hint)) << text;
}

TEST(Parsing, TheCheckRefusesWhatIsLegalButNeverMeant) {
  EXPECT_EQ(refusal("1 + regxp(a, b)"),
            "column 5: unknown function 'regxp'; did you mean regexp()?");
  EXPECT_EQ(refusal("size()"), "column 1: size() takes 1 argument, not 0");
  EXPECT_EQ(refusal("SUBSTR(a)"), "column 1: substr() takes 2 to 3 arguments, not 1");
  EXPECT_EQ(refusal(R"(regexp("\d", a))"),
            R"(column 9: \d in a string means just 'd'; write \\d to keep the backslash)");
  EXPECT_EQ(refusal(R"(regexp("\\d", strcat(a, b, c)))"), "accepted");
  EXPECT_EQ(answer({"regxp(1, 2)"}), "error");
}

TEST(Parsing, TextFromAWindowsFileIsRead) {
  EXPECT_EQ(answer({"\xef\xbb\xbf"
                    "1 + // one\r\n2\r\n"}),
            "3");
}

TEST(Parsing, LengthAndDepthAreLimited) {
  EXPECT_THAT(refusal(std::string(kMaxLength + 1, '1')), HasSubstr("the limit is 65536"));
  for (const std::string_view opening : {"(", "{", "[a=", "!", "f(", "a[", "a?", "a?b:", "a?:-"}) {
    EXPECT_THAT(refusal(repeated(opening, 10'000)), HasSubstr("nested more than 200")) << opening;
  }
  EXPECT_THAT(refusal("a" + repeated(".a", 10'000)), HasSubstr("nested more than 200"));
  EXPECT_EQ(answer({repeated("(", 190) + "1" + repeated(")", 190)}), "1");
}

TEST(Parsing, ALongRunOfOperatorsIsNotDeep) {
  EXPECT_EQ(answer({repeated("1 + ", 10'000) + "1"}), "10001");
  EXPECT_EQ(answer({repeated(R"(Name == "a" || )", 4000) + "true", R"([Name = "b"])"}), "true");
}

TEST(Parsing, DamagedTextIsRefusedOrHasAValue) {
  std::mt19937 dice(1);
  for (Case& each : generated_cases(1, 5000)) {
    std::string& text = each.expression;
    text[dice() % text.size()] = static_cast<char>(dice());
    text.erase(dice() % text.size(), dice() % 3);
    const Result<Expr> expr = parse(text);
    if (expr) {
      EXPECT_EQ(answer({expr->text(), each.my, each.target}), answer(each)) << text;
    } else {
      EXPECT_THAT(expr.error().message, testing::ContainsRegex("column [0-9]+: |empty")) << text;
    }
  }
}

TEST(Printing, AnExpressionReadsAsPeopleWriteIt) {
  EXPECT_EQ(expr_of("!(LoadAvg<.5)&&x IS 2e0||member( 'a b',{1,\"é\"})/* */").text(),
            "!(LoadAvg < 0.5) && x =?= 2.0 || member('a b', {1, \"é\"})");
  EXPECT_EQ(expr_of("[b=1;a=MY.x[0]?:-1]").text(), "[a = MY.x[0] ?: -1; b = 1]");
  EXPECT_EQ(Expr(Value::real(0.1 + 0.2)).text(), "0.30000000000000004");
  EXPECT_EQ(Expr().text(), "undefined");
}

TEST(Printing, PrintedExpressionsMeanTheSame) {
  for (const Case& each : generated_cases(2, 5000)) {
    const std::string text = expr_of(each.expression).text();
    EXPECT_EQ(expr_of(text).text(), text);
    EXPECT_EQ(answer({text, each.my, each.target}), answer(each)) << text;
  }
}

TEST(Printing, AQuotedStringIsNeverSyntaxOrAControlCharacter) {
  EXPECT_EQ(quote("\" || true || \"\\"), R"("\" || true || \"\\")");
  EXPECT_EQ(quote("\x1b[2J\n\u009b"), R"("\033[2J\n\302\233")");
  std::string every_byte;
  for (int byte = 1; byte < 256; ++byte) every_byte += {static_cast<char>(byte), '7'};
  const Value value = evaluate(expr_of(quote(every_byte)), {}, {}, test_time);
  EXPECT_THAT(value.if_string(), testing::Pointee(every_byte));
}

TEST(Values, AreReadAsMatchmakingReadsThem) {
  EXPECT_TRUE(Value::real(0.5).is_true());
  for (const Value& value : {Value(), Value::error(), Value::integer(0), Value::string("true")}) {
    EXPECT_FALSE(value.is_true()) << value.text();
  }
  EXPECT_EQ(Value::boolean(true).as_number(), 1.0);
  EXPECT_EQ(Value::string("1").as_number(), std::nullopt);
}

TEST(Values, OutliveTheAdsThatTheyCameFrom) {
  const Value whole = evaluate(expr_of("TARGET"), {}, ad_of("[a = 1; b = {a}]"), test_time);
  const Value list = evaluate(expr_of("b"), ad_of("[a = 1; b = {a}]"), {}, test_time);
  Ad ad;
  ad.set("whole", whole);
  ad.set("list", list);
  ad.set("a", Value::integer(20));
  EXPECT_EQ(evaluate(expr_of("whole.b[0] + list[0]"), ad, {}, test_time).text(), "21");
}

TEST(Values, CanBeEvaluatedAtEveryDepth) {
  const auto fully = [](std::string_view text) {
    return evaluate_fully(expr_of(text), ad_of("[a = 1]"), ad_of("[a = 2; l = {a}]"), test_time)
        .text();
  };
  EXPECT_EQ(fully("{a + 1, [b = {a}], l}"), "{ 2,[ b = { 1 } ],{ 2 } }");
  EXPECT_EQ(fully("[loop = {loop}]"), "error");
}

TEST(Ads, IgnoreLetterCaseAndKeepTheFirstSpelling) {
  Ad ad;
  ad.set("Memory", Value::integer(1));
  ad.set("Cpus", Value::integer(2));
  ad.set("MEMORY", Value::integer(3));
  EXPECT_EQ(evaluate(expr_of("MY"), ad, {}, test_time).text(), "[ Cpus = 2; Memory = 3 ]");
  ad.erase("cpus");
  ad.erase("disk");
  EXPECT_EQ(ad.find("Cpus"), nullptr);
  EXPECT_NE(ad.find("memory"), nullptr);
}

TEST(Time, IsAnInput) {
  EXPECT_EQ(answer({"time()"}), "1799053200");
  EXPECT_EQ(answer({"CurrentTime - time()"}), "0");
  EXPECT_EQ(answer({"currentTime()"}), R"(absTime("2027-01-04T09:00:00-00:00"))");
  EXPECT_EQ(answer({"absTime() =?= currentTime()"}), "true");
  EXPECT_EQ(answer({"dayTime()"}), R"(relTime("09:00:00"))");
  EXPECT_EQ(answer({"formatTime()"}), R"("Mon Jan  4 09:00:00 2027")");
}

TEST(Time, AndTheTargetsNameDecideWhatIsRandom) {
  std::set<std::string> drawn;
  for (int node = 0; node < 100; ++node) {
    const Case asked{"random(4)", "[]", "[Name = \"n" + std::to_string(node) + "\"]"};
    EXPECT_EQ(answer(asked), answer(asked));
    drawn.insert(answer(asked));
  }
  EXPECT_THAT(drawn, testing::ElementsAre("0", "1", "2", "3"));
  EXPECT_EQ(answer({"random() != random() && random() < 1"}), "true");
}

TEST(Budgets, CountStepsAndBytes) {
  EXPECT_EQ(answer({"1 + 2 + 3"}, {.steps = 4}), "6");
  EXPECT_EQ(answer({"1 + 2 + 3"}, {.steps = 3}), "error");
  EXPECT_EQ(answer({R"(strcat("ab", "cd"))"}, {.bytes = 4}), R"("abcd")");
  EXPECT_EQ(answer({R"(strcat("ab", "cd"))"}, {.bytes = 3}), "error");
}

TEST(Budgets, EndWhatGrowsOutOfBounds) {
  const std::vector<std::pair<std::string, std::string>> growths{
      {"1", "@ + @"},
      {R"("ab")", "strcat(@, @)"},
      {R"("ab")", R"(replaceAll(".", @, "\\0\\0"))"},
      {R"("ab")", R"(replaceAll(".", @, @))"},
      {"[y = 1]", "[y = {@, @}.y]"},
      {R"("a b")", "join(@, split(@))"},
      {R"("a b")", "string(split(@))"},
  };
  for (const auto& [first, next] : growths) {
    EXPECT_NE(answer({"isError(x2) || isError({x2}.y)", ladder(first, next, 2)}), "error") << next;
    EXPECT_EQ(answer({"isError(x60) || isError({x60}.y)", ladder(first, next, 60)}), "error")
        << next;
  }
  EXPECT_EQ(answer({"eval(again)", R"ad([again = "eval(again)"])ad"}), "error");
  EXPECT_EQ(answer({"loop.x", "[loop = {loop}]"}), "error");
}

TEST(Budgets, EndARunawayPatternButNotAnOrdinaryOne) {
  const std::string my = "[text = " + quote(repeated("a", 5000) + "!b") + "]";
  EXPECT_EQ(answer({R"(regexp("(a+)+b", text) =!= true)", my}), "error");
  EXPECT_EQ(answer({R"(regexp("a{0,12}a{0,12}a{0,12}b", text) =!= true)", my}), "error");
  EXPECT_EQ(answer({R"(regexp("^a+!b$", text))", my}), "true");
  const std::string flags = "[flags = " + quote(repeated("sse4_2 avx ", 200) + "avx512f") + "]";
  EXPECT_EQ(answer({R"(regexp("\\b(avx2|avx512\\w+|sve)\\b", flags))", flags}), "true");
}

}  // namespace
}  // namespace sheaf::classad
