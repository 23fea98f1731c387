#include "fuzz.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>

// Only a sanitizer's runtime has it.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::weak]] void __sanitizer_symbolize_pc(void*, const char*, char*, std::size_t);

namespace sheaf {

void must(bool holds, std::string_view detail, std::source_location where) {
  if (holds) return;
  fmt::print(stderr, "{}:{}: this does not hold: {}\n", where.file_name(), where.line(), detail);
  std::abort();
}

void confine() {
  static bool is_confined = false;
  if (std::exchange(is_confined, true)) return;
  // The program that names a crash's frames must start while it can be found.
  std::string name(256, '\0');
  if (__sanitizer_symbolize_pc != nullptr)
    __sanitizer_symbolize_pc(__builtin_return_address(0), "%f", name.data(), name.size());
  must(std::freopen("/dev/null", "r", stdin) != nullptr);
  must(chroot("root") == 0, "run this target through tests/long/fuzz.sh");
}

void write_file(const std::string& path, std::string_view text) {
  std::filesystem::create_directories(std::filesystem::path(path).parent_path());
  std::filesystem::remove(path);  // Emptying it instead would make ext4 write it to the disk.
  std::ofstream(path, std::ios::binary) << text;
}

}  // namespace sheaf

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  sheaf::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
