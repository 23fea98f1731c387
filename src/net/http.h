// http.h: requests and responses as plain values, and the escaping of query strings.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace sheaf::net {

using Query = std::map<std::string, std::string, std::less<>>;

struct Request {
  std::string method = "GET";
  std::string path;
  Query query;
  std::string body;
  std::string bearer;    // The token of an Authorization header.
  bool upgrade = false;  // Asks to turn the connection into a Link.
  std::string host = "sheaf";
  std::string origin;  // Of the page that makes the request, if a browser says.
  std::vector<std::pair<std::string, std::string>> parameters;  // The query, with any repeats.
};

struct Response {
  unsigned status = 200;
  std::string body;
  std::optional<Seconds> patience;  // After an upgrade: how much silence both ends are to bear.
  std::string_view type = "application/json";
  std::string headers;  // Further lines, each with its CRLF.
};

// The Error::field of the refusals that have the statuses 401 and 429.
inline constexpr std::string_view kSessionField = "session";
inline constexpr std::string_view kRateField = "rate";

// An error as an answer, and back.
[[nodiscard]] Response refusal(const Error& error);
[[nodiscard]] Error error_in(const Response& response);

inline constexpr std::string_view kUpgradeProtocol = "sheaf-link";
inline constexpr unsigned kSwitchingProtocols = 101;

// With everything but letters, digits and -._~ as %XX.
[[nodiscard]] std::string percent_encoded(std::string_view text);

// "/path?name=value", and back. The second gives false for a malformed target.
[[nodiscard]] std::string target_of(const Request& request);
[[nodiscard]] bool set_target(Request& request, std::string_view target);

}  // namespace sheaf::net
