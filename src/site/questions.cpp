#include "site/questions.h"

#include "model/file_views.h"

namespace sheaf::site {
namespace {

constexpr Duration kPatience{500};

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
  gaugings_.push_back({attempt, std::move(then), std::make_unique<net::Timer>(loop_)});
  gaugings_.back().deadline->after(kPatience, [this, attempt] { hear(attempt, std::nullopt); });
  send_(link::AskUsage{attempt});
}

void Questions::hear(link::LogPiece piece) { hand_on(logs_, std::move(piece)); }
void Questions::hear(link::ResultsSoFar results) { hand_on(results_, std::move(results)); }

void Questions::hear(AttemptId attempt, const std::optional<Usage>& usage) {
  std::erase_if(gaugings_, [&](const Gauging& it) {
    if (it.attempt == attempt) it.then(usage);
    return it.attempt == attempt;
  });
}

void Questions::give_up(const Error& why) {
  for (const auto& [question, then] : std::exchange(logs_, {})) then({.error = why});
  for (const auto& [question, then] : std::exchange(results_, {})) then({.error = why});
  for (const Gauging& it : std::exchange(gaugings_, {})) it.then(std::nullopt);
}

Error node_is_down(const std::string& node) {
  return out_of_reach("its node " + node + " is down");
}
Error site_is_down(const std::string& site) {
  return out_of_reach("site " + site + " cannot be reached");
}

}  // namespace sheaf::site
