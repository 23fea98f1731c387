#include "net/http.h"

#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "base/json_codec.h"

namespace sheaf::net {
namespace {

namespace urls = boost::urls;

struct Refusal {
  Error error;
};
BOOST_DESCRIBE_STRUCT(Refusal, (), (error))

unsigned status_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid:
    case ErrorCode::usage:
      return 400;
    case ErrorCode::forbidden:
      return 403;
    case ErrorCode::not_found:
      return 404;
    case ErrorCode::conflict:
      return 409;
    case ErrorCode::storage:
      return 507;
    case ErrorCode::unreachable:
    case ErrorCode::system:
      break;
  }
  return 500;
}

}  // namespace

Response refusal(const Error& error) {
  const unsigned status = error.code != ErrorCode::forbidden ? status_of(error.code)
                          : error.field == kSessionField     ? 401
                          : error.field == kRateField        ? 429
                                                             : 403;
  return {.status = status,
          .body = as_utf8(to_json(Refusal{error})),
          .headers = status == 401 ? "WWW-Authenticate: Bearer\r\n" : ""};
}

Error error_in(const Response& response) {
  const auto refused = from_json<Refusal>(response.body);
  return refused ? refused->error : refused.error();
}

std::string percent_encoded(std::string_view text) {
  return urls::encode(text, urls::unreserved_chars);
}

std::string target_of(const Request& request) {
  std::string target = urls::encode(request.path, urls::unreserved_chars + '/');
  char separator = '?';
  for (const auto& [name, value] : request.query) {
    target += std::exchange(separator, '&');
    target.append(name).append("=").append(percent_encoded(value));
  }
  return target;
}

bool set_target(Request& request, std::string_view target) {
  const auto url = urls::parse_origin_form(target);
  if (!url) return false;
  request.path = url->path();
  for (const auto& parameter : url->params()) {
    request.query[parameter.key] = parameter.value;
    request.parameters.emplace_back(parameter.key, parameter.value);
  }
  return true;
}

}  // namespace sheaf::net
