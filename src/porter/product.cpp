#include "porter/product.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/text.h"
#include "exec/tree_walk.h"
#include "porter/disk.h"

namespace sheaf::porter {
namespace {

std::string seal_file(const std::string& place) { return place + "/seal"; }

}  // namespace

Result<Product> Product::obtain(const std::string& place, mode_t mode) {
  Product product(place);
  if (product.adopt()) return product;
  SHEAF_TRY(make_folder(place, mode));
  Fd lock = SHEAF_TRY(open_file(place, O_RDONLY | O_DIRECTORY));
  if (flock(lock.get(), LOCK_EX) != 0) return os_error("cannot lock " + printable(place));
  if (product.adopt()) return product;

  std::error_code error;
  for (const auto& left : std::filesystem::directory_iterator(place, error))
    remove_tree(left.path());
  product.name_ = random_token().substr(0, 16);
  product.lock_ = std::move(lock);
  SHEAF_TRY(make_folder(product.folder(), mode));
  return product;
}

Product::~Product() {
  if (lock_) remove_tree(folder());
}

bool Product::adopt() {
  const std::optional<Seal> found = seal_in(place_);
  if (!found) return false;
  name_ = found->name;
  utimensat(AT_FDCWD, seal_file(place_).c_str(), nullptr, 0);
  return true;
}

Result<void> Product::seal(std::int64_t bytes) {
  SHEAF_TRY(write_file(seal_file(place_), fmt::format("{} {}", name_, bytes)));
  lock_ = Fd();
  return {};
}

std::optional<Product::Seal> Product::seal_in(const std::string& place) {
  const std::string text = read_file(seal_file(place)).value_or("");
  const auto words = split(text, ' ');
  const auto bytes = words.size() == 2 ? parse_integer<std::int64_t>(words[1]) : std::nullopt;
  struct stat file{};
  if (!bytes || stat(seal_file(place).c_str(), &file) != 0) return std::nullopt;
  const auto used = Seconds{file.st_mtim.tv_sec} + std::chrono::nanoseconds{file.st_mtim.tv_nsec};
  return Seal{std::string(words[0]), *bytes, Instant(std::chrono::floor<Duration>(used))};
}

void Product::remove(const std::string& place) {
  unlink(seal_file(place).c_str());
  remove_tree(place);
}

}  // namespace sheaf::porter
