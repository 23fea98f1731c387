// oracle: evaluates expressions with HTCondor's own ClassAd library, for the differential test.
//
// Reads cases of three fields, each ended by a NUL: an expression, MY and TARGET. Prints one line
// for each: the value, "syntax error", or "crash".

#include <classad/classad_distribution.h>
#include <sys/wait.h>
#include <unistd.h>

#include <iostream>
#include <string>
#include <vector>

namespace {

struct Case {
  std::string expression;
  std::string my;
  std::string target;
};

std::string answer(const Case& asked) {
  classad::ClassAdParser parser;
  classad::ExprTree* expression = parser.ParseExpression(asked.expression, true);
  classad::ClassAd* my = parser.ParseClassAd(asked.my, true);
  classad::ClassAd* target = parser.ParseClassAd(asked.target, true);
  if (expression == nullptr || my == nullptr || target == nullptr) return "syntax error";

  // As HTCondor's daemons match: `MY` works, and a bare name falls through to the other ad. Values
  // print in the library's own syntax.
  classad::SetOldClassAdSemantics(true);
  const classad::MatchClassAd match(my, target);
  expression->SetParentScope(my);
  classad::Value value;
  if (!my->EvaluateExpr(expression, value)) value.SetErrorValue();
  classad::SetOldClassAdSemantics(false);
  std::string text;
  classad::ClassAdUnParser().Unparse(text, value);
  delete expression;
  return text;
}

}  // namespace

int main() {
  std::vector<Case> cases;
  for (Case next; std::getline(std::cin, next.expression, '\0') &&
                  std::getline(std::cin, next.my, '\0') &&
                  std::getline(std::cin, next.target, '\0');) {
    cases.push_back(next);
  }
  // A process for each case, because some crash the library or never end.
  for (const Case& asked : cases) {
    if (fork() == 0) {
      alarm(10);
      std::cout << answer(asked) << '\n' << std::flush;
      _exit(0);
    }
    int status = 0;
    if (wait(&status) < 0 || status != 0) std::cout << "crash\n" << std::flush;
  }
}
