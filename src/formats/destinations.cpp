#include "formats/destinations.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "formats/values.h"

namespace sheaf {
namespace {

constexpr std::size_t kLongestAddress = 254;
constexpr std::size_t kLongestUrl = 2000;

bool has_only(std::string_view text, std::string_view marks) {
  return !text.empty() && std::ranges::all_of(text, [&](char it) {
    return std::isalnum(static_cast<unsigned char>(it)) != 0 ||
           marks.find(it) != std::string_view::npos;
  });
}

}  // namespace

Result<void> check_mail_address(std::string_view address,
                                const std::optional<std::vector<std::string>>& domains) {
  const auto [name, domain] = cut(address, '@');
  const bool is_local = name.size() == address.size();
  if (!has_only(name, "._+-='") || name.starts_with('-') || address.size() > kLongestAddress ||
      !(is_local || has_only(domain, ".-"))) {
    return invalid(in_quotes(address) + " is not a mail address");
  }
  const auto covers = [dotted = "." + lower(domain)](const std::string& it) {
    return dotted.ends_with("." + lower(it));
  };
  if (is_local || !domains || std::ranges::any_of(*domains, covers)) return {};
  return fail(ErrorCode::forbidden, "this site sends no mail to " + std::string(domain),
              domains->empty() ? "" : "it does to " + join(*domains, ", "));
}

Result<void> check_plain_url(std::string_view url) {
  const std::string text = lower(url);
  const std::string_view path = cut(text, '?').first;
  const bool has_host = (path.starts_with("http://") || path.starts_with("https://")) &&
                        !split(path, '/').at(2).empty();
  const auto holds = [&](std::string_view part) {
    return path.find(part) != std::string_view::npos;
  };
  if (has_host && url.size() <= kLongestUrl && has_only(url, "-._~:/?[]@!$&'()*+,;=%") &&
      !holds("..") && !holds("%2e") && !holds("%2f") && !holds("%5c"))
    return {};
  return invalid(in_quotes(url) + " is not a plain http:// or https:// address");
}

bool names_loopback(std::string_view address) {
  const std::string host = lower(cut(address, ':').first);
  const bool is_numeric = host.find_first_not_of("0123456789.") == std::string::npos;
  return host == "localhost" || (host.starts_with("127.") && is_numeric) || address == "[::1]" ||
         address.starts_with("[::1]:");
}

Result<void> check_webhook(std::string_view url, const std::vector<std::string>& allowed) {
  SHEAF_TRY(check_plain_url(url));
  // Otherwise "https://hooks.org" would allow "https://hooks.org.example".
  const auto covers = [&](const std::string& start) {
    return url.starts_with(start) && (url.size() == start.size() || start.ends_with('/') ||
                                      url[start.size()] == '/' || url[start.size()] == '?');
  };
  if (std::ranges::any_of(allowed, covers)) return {};
  return fail(ErrorCode::forbidden, "this site does not allow that webhook",
              "its administrator can add it to `webhooks` under [notify]");
}

}  // namespace sheaf
