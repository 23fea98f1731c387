#include "exec/cradle/fixtures.h"

#include <sys/stat.h>

#include <filesystem>

namespace sheaf::keeper {

namespace fs = std::filesystem;

std::vector<Fixture> fixtures_in(const std::string& directory) {
  std::vector<Fixture> found;
  std::error_code error;
  for (fs::recursive_directory_iterator
           at(directory, fs::directory_options::skip_permission_denied, error),
       end;
       at != end; at.increment(error)) {
    const fs::file_status kind = at->symlink_status(error);
    const std::string target = fs::is_symlink(kind) ? fs::read_symlink(at->path(), error) : "";
    if (fs::is_fifo(kind) || target.starts_with('/') || target.find("..") != std::string::npos)
      found.push_back({at->path(), target});
  }
  return found;
}

void put_back(const std::vector<Fixture>& fixtures) {
  for (const auto& [path, target] : fixtures) {
    std::error_code error;
    fs::create_directories(fs::path(path).parent_path(), error);
    target.empty() ? void(mkfifo(path.c_str(), 0600)) : fs::create_symlink(target, path, error);
  }
}

}  // namespace sheaf::keeper
