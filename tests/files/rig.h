// rig.h: scratch folders, and the two ends of a real connection, for the tests of src/files.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "base/size.h"
#include "files/transfer.h"

namespace sheaf::files {

class Folder {
 public:
  Folder();
  ~Folder();

  void write(const std::string& name, std::string_view bytes) const;
  void link(const std::string& name, const std::string& target) const;
  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ / name; }
  [[nodiscard]] int fd() const { return fd_.get(); }
  // Each file's bytes, and each link's "-> target".
  [[nodiscard]] std::map<std::string, std::string> contents() const;
  [[nodiscard]] Parcel packed() const;

 private:
  std::filesystem::path path_;
  Fd fd_;
};

// The same bytes for the same size, and they do not compress.
[[nodiscard]] std::string noise(std::int64_t size);
[[nodiscard]] Entry file_entry(std::string path, std::string_view bytes = "");

template <class T>
[[nodiscard]] std::string verdict(const Result<T>& result) {
  return result ? "ok" : result.error().message;
}

// Runs the two ends against each other, and gives the bytes that passed both ways. The connection
// breaks once that many have reached `cut_after`.
using End = std::function<void(net::Channel)>;
std::int64_t converse(const End& dialler, const End& dialled, std::int64_t cut_after = kNoLimit);

}  // namespace sheaf::files
