#include "files/rig.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <fstream>
#include <random>
#include <thread>

#include "base/sha256.h"
#include "files/pack.h"

namespace sheaf::files {
namespace {

namespace fs = std::filesystem;

std::pair<Fd, Fd> socket_pair() {
  std::array<int, 2> ends{-1, -1};
  EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  return {Fd(ends[0]), Fd(ends[1])};
}

}  // namespace

Folder::Folder() : path_(fs::temp_directory_path() / ("sheaf-test-" + random_token())) {
  fs::create_directory(path_);
  fd_ = Fd(open(path_.c_str(), O_PATH));
}

Folder::~Folder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void Folder::write(const std::string& name, std::string_view bytes) const {
  fs::create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name) << bytes;
}

void Folder::link(const std::string& name, const std::string& target) const {
  fs::create_directories((path_ / name).parent_path());
  fs::create_symlink(target, path_ / name);
}

std::map<std::string, std::string> Folder::contents() const {
  std::map<std::string, std::string> found;
  for (const auto& it : fs::recursive_directory_iterator(path_)) {
    const std::string name = it.path().lexically_relative(path_);
    if (it.is_symlink()) {
      found[name] = "-> " + fs::read_symlink(it).string();
    } else if (it.is_regular_file()) {
      found[name] = read_file(it.path()).value_or("unreadable");
    }
  }
  return found;
}

Parcel Folder::packed() const {
  Packer packer;
  EXPECT_EQ(verdict(packer.add(fd(), ".", ".")), "ok");
  return std::move(packer).finish().value_or(Parcel{});
}

std::string noise(std::int64_t size) {
  std::mt19937_64 random(static_cast<std::uint64_t>(size));
  std::vector<std::uint64_t> words(static_cast<std::size_t>(size / 8 + 1));
  for (std::uint64_t& word : words) word = random();
  return {reinterpret_cast<const char*>(words.data()), static_cast<std::size_t>(size)};
}

Entry file_entry(std::string path, std::string_view bytes) {
  return {.path = std::move(path), .size_bytes = std::ssize(bytes), .sha256 = sha256_hex(bytes)};
}

std::int64_t converse(const End& dialler, const End& dialled, std::int64_t cut_after) {
  auto near = socket_pair();
  auto far = socket_pair();
  std::atomic<std::int64_t> passed = 0;
  const auto forward = [&](int from, int to) {
    std::vector<char> block(64 * kKiB);
    for (ssize_t count = 0; (count = recv(from, block.data(), block.size(), 0)) > 0;) {
      if (send(to, block.data(), static_cast<std::size_t>(count), MSG_NOSIGNAL) != count) break;
      passed += count;
      if (passed >= cut_after) break;
    }
    shutdown(to, SHUT_WR);
    shutdown(from, SHUT_RD);
  };
  {
    const std::jthread up(forward, near.second.get(), far.second.get());
    const std::jthread down(forward, far.second.get(), near.second.get());
    const std::jthread other([&] { dialled(net::Channel(std::move(far.first))); });
    dialler(net::Channel(std::move(near.first)));
  }
  return passed;
}

}  // namespace sheaf::files
