#include "engines/tes_client.h"

#include <fmt/core.h>

#include "base/posix.h"
#include "base/text.h"
#include "formats/values.h"
#include "net/http.h"

namespace sheaf::engines {
namespace {

constexpr std::size_t kLongestComplaint = 300;
constexpr int kMostPages = 1000;

// One line of curl's configuration.
std::string setting(std::string_view name, std::string_view value) {
  std::string line = fmt::format("{} = \"", name);
  for (const char c : value) line.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
  return line + "\"\n";
}

template <class Document>
Result<Document> answer_in(const std::string& text) {
  Result<Document> document = tes::read_foreign<Document>(text);
  if (!document)
    return fail(ErrorCode::unreachable,
                "the service's answer makes no sense: " + document.error().message);
  return document;
}

}  // namespace

Result<std::string> TesClient::call(const std::string& target,
                                    const std::optional<std::string>& body) {
  if (!service_.token_file.empty() && service_.token.empty())
    return fail(ErrorCode::unreachable, "cannot read a token from " + service_.token_file);
  // Not on the command line, where everybody could read the token.
  std::string settings =
      setting("url", service_.url + target) + setting("header", "Content-Type: application/json");
  if (!service_.token.empty())
    settings += setting("header", "Authorization: Bearer " + service_.token);
  if (body) settings += setting("data-raw", *body) + setting("header", "Expect:");
  const Finished end =
      SHEAF_TRY(commands_.run({"curl", "-q", "--silent", "--show-error", "--globoff", "--write-out",
                               "\n%{http_code}", "--config", "-"},
                              settings));
  if (!end.succeeded) return fail(ErrorCode::unreachable, printable(trim(end.errors)));
  const std::size_t last_line = end.output.rfind('\n');
  const int status =
      parse_integer<int>(std::string_view(end.output).substr(last_line + 1)).value_or(0);
  std::string answer = end.output.substr(0, last_line);
  if (status / 100 == 2) return answer;
  // A token can be replaced, so no job is given up for that.
  const bool is_refusal = status / 100 == 4 && status != 401 && status != 408 && status != 429;
  const Error own = net::error_in({.body = answer});
  return fail(status == 404 ? ErrorCode::not_found
              : is_refusal  ? ErrorCode::invalid
                            : ErrorCode::unreachable,
              fmt::format("the service answered {}: {}", status,
                          printable(trim(answer.starts_with(R"({"error":{)") ? own.message : answer)
                                        .substr(0, kLongestComplaint))));
}

Result<std::string> TesClient::create(const tes::Task& task) {
  // What is not found here is the service itself, and trying again would not mend that.
  const auto answer = call("/tasks", tes::text_of(task)).map_error([](Error error) {
    if (error.code == ErrorCode::not_found) error.code = ErrorCode::invalid;
    return error;
  });
  std::string id = SHEAF_TRY(answer.and_then(answer_in<tes::Task>)).id;
  if (id.empty()) return fail(ErrorCode::unreachable, "the service has given the task no id");
  return id;
}

Result<void> TesClient::cancel(const std::string& id) {
  SHEAF_TRY(call("/tasks/" + net::percent_encoded(id) + ":cancel", "{}"));
  return {};
}

Result<std::vector<tes::Task>> TesClient::list(std::string_view name_prefix,
                                               std::string_view state) {
  const std::string first = fmt::format("/tasks?view=BASIC&name_prefix={}{}{}", name_prefix,
                                        state.empty() ? "" : "&state=", state);
  std::vector<tes::Task> all;
  std::string target = first;
  for (int pages = 0; pages < kMostPages; ++pages) {
    tes::Page page = SHEAF_TRY(call(target).and_then(answer_in<tes::Page>));
    std::ranges::move(page.tasks, std::back_inserter(all));
    if (page.next_page_token.empty()) return all;
    target = first + "&page_token=" + net::percent_encoded(page.next_page_token);
  }
  return fail(ErrorCode::unreachable, "the service's list of tasks has no end");
}

Result<std::optional<tes::Task>> TesClient::find(const Handle& task, std::string_view view) {
  std::string id = task.id;
  if (id.empty()) {
    for (const tes::Task& listed : SHEAF_TRY(list(task.tag, ""))) {
      if (listed.name == task.tag) id = listed.id;
    }
  }
  if (id.empty()) return std::nullopt;
  Result<tes::Task> found = call(fmt::format("/tasks/{}?view={}", net::percent_encoded(id), view))
                                .and_then(answer_in<tes::Task>);
  if (!found && found.error().code != ErrorCode::not_found) return fail(found.error());
  // A service that has lost its records may give the id out again.
  return found && found->name == task.tag ? std::optional(*std::move(found)) : std::nullopt;
}

TesService with_token(TesService service) {
  if (!service.token_file.empty())
    service.token = printable(trim(read_file(service.token_file, kMiB).value_or("")));
  return service;
}

Phase phase_of(const tes::Task& task) {
  if (is_one_of(task.state, "INITIALIZING RUNNING PAUSED CANCELING")) return Phase::running;
  return is_one_of(task.state, "COMPLETE EXECUTOR_ERROR SYSTEM_ERROR CANCELED PREEMPTED")
             ? Phase::ended
             : Phase::waiting;
}

}  // namespace sheaf::engines
