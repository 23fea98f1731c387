#include "exec/keeper/paths.h"

#include <filesystem>

namespace sheaf::keeper {

std::optional<std::string> part_within(const std::string& folder, const std::string& path) {
  if (folder == "/") return path;
  if (folder.empty() || !(path + "/").starts_with(folder + "/")) return std::nullopt;
  return path.substr(folder.size());
}

std::string real_path(const std::string& path) {
  std::error_code error;
  return std::filesystem::canonical(path, error);
}

std::string target_of(const std::string& link) {
  std::error_code error;
  return std::filesystem::read_symlink(link, error);
}

}  // namespace sheaf::keeper
