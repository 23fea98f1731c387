// product.h: a folder in the cache that one attempt makes and others then use.
//
// It counts as there only once it is sealed. Each try at making it has a folder with a new name, so
// a step that outlives its porter cannot spoil the next try, and nobody can guess the path.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/posix.h"

namespace sheaf::porter {

class Product {
 public:
  // Waits for as long as another is making it. If it is not ready then, it is ours to make, in an
  // empty folder, until it is sealed or this is destroyed. `mode` is that of the folders.
  [[nodiscard]] static Result<Product> obtain(const std::string& place, mode_t mode);

  Product(Product&&) = default;
  Product& operator=(Product&&) = delete;
  ~Product();

  [[nodiscard]] bool ready() const { return !lock_; }
  [[nodiscard]] std::string folder() const { return place_ + "/" + name_; }
  [[nodiscard]] Result<void> seal(std::int64_t bytes);

  struct Seal {
    std::string name;
    std::int64_t bytes = 0;
    Instant used{};
  };
  [[nodiscard]] static std::optional<Seal> seal_in(const std::string& place);
  static void remove(const std::string& place);

 private:
  explicit Product(std::string place) : place_(std::move(place)) {}
  [[nodiscard]] bool adopt();

  std::string place_;
  std::string name_;
  Fd lock_;
};

}  // namespace sheaf::porter
