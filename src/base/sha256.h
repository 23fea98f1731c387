// sha256.h: the hash by which scripts, environments and files are named.
#pragma once

#include <memory>
#include <string>
#include <string_view>

struct SHA256state_st;

namespace sheaf {

class Sha256 {
 public:
  Sha256();
  ~Sha256();

  void add(std::string_view bytes);
  // Call one of these, once: 32 bytes, or 64 lower-case hexadecimal digits.
  [[nodiscard]] std::string bytes();
  [[nodiscard]] std::string hex();

 private:
  std::unique_ptr<SHA256state_st> state_;
};

[[nodiscard]] std::string sha256(std::string_view bytes);
[[nodiscard]] std::string sha256_hex(std::string_view bytes);

}  // namespace sheaf
