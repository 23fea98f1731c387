// oracle: evaluates expressions with HTCondor's own libraries, for the differential test.
//
// Reads three lines for each case: an expression, MY and TARGET. Prints one: the value, or
// "syntax error".

#include <classad/classad_distribution.h>

#include <iostream>
#include <memory>
#include <string>

// In libcondor_utils, which has no headers. It adds split() and most functions on string lists.
void ClassAdReconfig();

namespace {

std::string answer(const std::string& text, const std::string& my_text,
                   const std::string& target_text) {
  classad::ClassAdParser parser;
  const std::unique_ptr<classad::ExprTree> expression(parser.ParseExpression(text, true));
  classad::ClassAd* my = parser.ParseClassAd(my_text, true);
  classad::ClassAd* target = parser.ParseClassAd(target_text, true);
  if (!expression || my == nullptr || target == nullptr) return "syntax error";

  // As HTCondor's daemons match: a bare name falls through to the other ad.
  classad::SetOldClassAdSemantics(true);
  const classad::MatchClassAd owner(my, target);
  expression->SetParentScope(my);
  classad::EvalState state;
  state.SetScopes(my);
  classad::Value value;
  if (!expression->Evaluate(state, value)) value.SetErrorValue();

  std::string printed;
  classad::ClassAdUnParser().Unparse(printed, value);
  return printed;
}

}  // namespace

int main() {
  ClassAdReconfig();
  for (std::string text, my, target;
       getline(std::cin, text) && getline(std::cin, my) && getline(std::cin, target);) {
    std::cout << answer(text, my, target) << '\n' << std::flush;
  }
}
