#include "formats/paths.h"

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "model/patterns.h"

namespace sheaf {

namespace fs = std::filesystem;

std::string path_from(std::string_view base, std::string_view path) {
  while (path.starts_with("./"))
    path.remove_prefix(std::min(path.size(), path.find_first_not_of('/', 1)));
  if (path.starts_with('/')) return std::string(path);
  if (path.empty() || path == ".") return std::string(base);
  return std::string(base).append(base.ends_with('/') ? "" : "/").append(path);
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string tilde_expanded(std::string_view path, std::string_view home) {
  return path.starts_with("~/") ? std::string(home).append(path.substr(1)) : std::string(path);
}

std::string file_name_in(std::string_view url) {
  url.remove_prefix(url.find("://") + 3);
  url = url.substr(0, url.find_first_of("?#"));
  if (url.find('/') == std::string_view::npos) return "";
  std::string name;
  for (url = base_name(url); !url.empty();) {
    unsigned char byte = 0;
    const bool escaped = url.size() > 2 && url[0] == '%' &&
                         std::from_chars(&url[1], &url[2] + 1, byte, 16).ptr == &url[2] + 1;
    name += escaped ? static_cast<char>(byte) : url[0];
    url.remove_prefix(escaped ? 3 : 1);
  }
  return name;
}

std::optional<std::string> beneath(const std::string& folder, const std::string& path) {
  const fs::path inner = fs::path(tidy_path(path)).lexically_normal();
  const std::string relative = inner.lexically_relative(fs::path(folder).lexically_normal());
  if (relative.empty() || !stays_inside(relative)) return std::nullopt;
  return tidy_path(relative);
}

}  // namespace sheaf
