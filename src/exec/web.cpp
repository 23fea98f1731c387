#include "exec/web.h"

#include <fmt/core.h>

#include <cctype>

#include "base/text.h"

namespace sheaf::keeper {
namespace {

std::vector<std::string> curl(std::initializer_list<std::string> more) {
  // -q must come first. Without it, curl would read options from a file.
  std::vector<std::string> words{"curl",        "-q",
                                 "--silent",    "--show-error",
                                 "--fail",      "--globoff",
                                 "--location",  "--proto",
                                 "=http,https", "--proto-redir",
                                 "=http,https", "--retry",
                                 "3",           "--connect-timeout",
                                 "30",          "--speed-limit",
                                 "1",           "--speed-time",
                                 "120"};
  words.insert(words.end(), more);
  return words;
}

}  // namespace

std::vector<std::string> download_command(const std::string& file, const std::string& url) {
  return curl({"--create-dirs", "--output", file, "--url", url});
}

std::vector<std::string> upload_command(const std::string& file, const std::string& url) {
  return curl({"--output", "/dev/null", "--upload-file", file, "--url", url});
}

std::string url_beneath(const std::string& url, std::string_view path) {
  if (path.empty()) return url;
  const bool is_path = url.starts_with('/');
  const std::size_t query = is_path ? url.size() : std::min(url.find('?'), url.size());
  std::string whole = url.substr(0, query);
  if (!whole.ends_with('/')) whole += '/';
  for (const char c : path) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain = is_path || std::isalnum(byte) != 0 ||
                          std::string_view("/-._~").find(c) != std::string_view::npos;
    whole += is_plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return whole + url.substr(query);
}

std::string url_in_words(std::string_view url) {
  std::string words(url.substr(0, url.find_first_of("?#")));
  const std::size_t host = words.find("//") + 2;
  const std::size_t at = words.rfind('@', words.find('/', host));
  if (at != std::string::npos && at >= host) words.erase(host, at + 1 - host);
  return printable(words);
}

}  // namespace sheaf::keeper
