#include "formats/text_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/posix.h"
#include "base/text.h"
#include "formats/file_search.h"
#include "formats/paths.h"

namespace sheaf {
namespace {

namespace fs = std::filesystem;

Result<std::string> read_bytes(const std::string& path, std::string_view directory,
                               std::string_view kind, std::int64_t limit) {
  if (path == "-") return read_all(STDIN_FILENO, "standard input", limit);
  const std::string full = path_from(directory, path);
  std::error_code error;
  const fs::file_type type = fs::status(full, error).type();
  if (type == fs::file_type::not_found) {
    return invalid(fmt::format("the {} {} does not exist", kind, in_quotes(path)),
                   hint_for_missing(path, full));
  }
  if (type == fs::file_type::directory) {
    return invalid(fmt::format("{} is a directory, not a {}", in_quotes(path), kind),
                   kind == "script" ? "a job directory needs a job.toml" : "");
  }
  const Fd fd = SHEAF_TRY(open_file(full, O_RDONLY));
  return read_all(fd.get(), path, limit);
}

void use_unix_line_ends(std::string& text) {
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  std::size_t kept = 0;
  for (const char c : text) {
    while (c == '\n' && kept > 0 && text[kept - 1] == '\r') --kept;
    text[kept++] = c;
  }
  text.resize(kept);
  if (text.ends_with('\r')) text.back() = '\n';
}

}  // namespace

std::string first_line_of(const std::string& path) {
  std::array<char, 256> bytes{};
  const Result<Fd> file = open_file(path, O_RDONLY | O_NONBLOCK);
  if (!file || read(file->get(), bytes.data(), bytes.size() - 1) <= 0) return "";
  return std::string(split(bytes.data(), '\n').front());
}

std::string TextFile::place(std::size_t line) const { return fmt::format("{}:{}", name, line); }

Result<TextFile> read_text_file(const std::string& path, std::string_view directory,
                                std::string_view kind, std::int64_t limit) {
  auto bytes = read_bytes(path, directory, kind, limit);
  if (!bytes) return invalid(bytes.error().message, bytes.error().hint);
  TextFile file{path == "-" ? "stdin" : printable(path), *std::move(bytes)};
  if (file.text.starts_with("\xFF\xFE") || file.text.starts_with("\xFE\xFF")) {
    return invalid(file.name + " is saved as UTF-16", "save it as UTF-8");
  }
  if (file.text.find('\0') != std::string::npos) {
    return invalid(fmt::format("{} is a binary file, not a {}", file.name, kind),
                   kind == "script"  ? "to run a program, put -- before it"
                   : kind == "table" ? "save it as CSV"
                                     : "");
  }
  if (file.text.starts_with(kByteOrderMark)) file.text.erase(0, kByteOrderMark.size());
  use_unix_line_ends(file.text);
  if (trim(file.text).empty()) return invalid(fmt::format("{}: the {} is empty", file.name, kind));
  return file;
}

}  // namespace sheaf
