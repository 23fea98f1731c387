#include "formats/result_folders.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "formats/paths.h"

namespace sheaf {
namespace {

namespace fs = std::filesystem;

bool leads_into(const std::string& word, const std::string& folder) {
  const std::string path = word.starts_with('-') ? word.substr(word.find('=') + 1) : word;
  return tidy_path(path).starts_with(folder + "/");
}

void add_if_there(const Program& program, const std::string& folder,
                  std::vector<LocalInput>& inputs) {
  const auto names_it = [&](const std::string& word) { return leads_into(word, folder); };
  if (folder.empty() || std::ranges::none_of(program.arguments, names_it) ||
      std::ranges::count(inputs, folder, &LocalInput::path) > 0) {
    return;
  }
  LocalInput empty{.source = path_from(program.directory, folder), .path = folder};
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(empty.source, error))
    empty.without.push_back(entry.path().filename());
  if (!error) inputs.push_back(std::move(empty));
}

}  // namespace

void add_result_folders(const Program& program, std::vector<LocalInput>& inputs) {
  if (!program.luggage || program.luggage->job_directory) return;
  for (const Return& result : program.luggage->returns) {
    add_if_there(program, result.path, inputs);
    add_if_there(program, fs::path(result.path).parent_path(), inputs);
  }
}

}  // namespace sheaf
