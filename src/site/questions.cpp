#include "site/questions.h"

#include "model/file_views.h"

namespace sheaf::site {
namespace {

template <class Awaited, class Answer>
void hand_on(Awaited& awaited, Answer answer) {
  if (const auto question = awaited.extract(answer.question)) question.mapped()(std::move(answer));
}

Error out_of_reach(std::string message) {
  return {
      .code = ErrorCode::conflict, .message = std::move(message), .field = std::string(kNodeField)};
}

}  // namespace

void Questions::ask_log(link::AskLog ask, std::function<void(link::LogPiece)> then) {
  ask.question = ++asked_;
  logs_.emplace(asked_, std::move(then));
  send_(ask);
}

void Questions::ask_results(AttemptId attempt, std::function<void(link::ResultsSoFar)> then) {
  results_.emplace(++asked_, std::move(then));
  send_(link::AskResults{asked_, attempt});
}

void Questions::ask_usage(AttemptId attempt, std::function<void(std::optional<Usage>)> then) {
  usages_.add(attempt, std::move(then));
  send_(link::AskUsage{attempt});
}

void Questions::hear(link::LogPiece piece) { hand_on(logs_, std::move(piece)); }
void Questions::hear(link::ResultsSoFar results) { hand_on(results_, std::move(results)); }

void Questions::hear(AttemptId attempt, const std::optional<Usage>& usage) {
  usages_.tell(attempt, usage);
}

void Questions::give_up(const Error& why) {
  for (const auto& [question, then] : std::exchange(logs_, {})) then({.error = why});
  for (const auto& [question, then] : std::exchange(results_, {})) then({.error = why});
  usages_.give_up();
}

Error node_is_down(const std::string& node) {
  return out_of_reach("its node " + node + " is down");
}
Error site_is_down(const std::string& site) {
  return out_of_reach("site " + site + " cannot be reached");
}

}  // namespace sheaf::site
