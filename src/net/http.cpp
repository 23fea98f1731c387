#include "net/http.h"

#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

namespace sheaf::net {

namespace urls = boost::urls;

std::string target_of(const Request& request) {
  std::string target = request.path;
  char separator = '?';
  for (const auto& [name, value] : request.query) {
    target += std::exchange(separator, '&');
    target.append(name).append("=").append(urls::encode(value, urls::unreserved_chars));
  }
  return target;
}

bool set_target(Request& request, std::string_view target) {
  const auto url = urls::parse_origin_form(target);
  if (!url) return false;
  request.path = url->path();
  for (const auto& parameter : url->params()) request.query[parameter.key] = parameter.value;
  return true;
}

}  // namespace sheaf::net
