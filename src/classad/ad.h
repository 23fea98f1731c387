// ad.h: a ClassAd, which is a set of named expressions. Names ignore letter case.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "classad/expr.h"
#include "classad/value.h"

namespace sheaf::classad {

class Ad {
 public:
  struct Attribute {
    std::string name;  // As it was first spelled.
    Expr expr;
  };

  Ad() = default;
  // Of attributes with one name, the last counts.
  explicit Ad(std::vector<Attribute> attributes);

  void set(std::string_view name, Expr expr);
  void set(std::string_view name, const Value& value) { set(name, Expr(value)); }
  void erase(std::string_view name);

  // Null if there is none.
  [[nodiscard]] const Expr* find(std::string_view name) const;

  // Shorter names first, then by the alphabet, which is how ads are printed.
  [[nodiscard]] const std::vector<Attribute>& attributes() const { return attributes_; }

 private:
  std::vector<Attribute> attributes_;
};

}  // namespace sheaf::classad
