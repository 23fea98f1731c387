#include "classad/ad.h"

#include <algorithm>

#include "classad/syntax.h"

namespace sheaf::classad {
namespace {

bool before(std::string_view a, std::string_view b) {
  return a.size() != b.size() ? a.size() < b.size() : compare_ignoring_case(a, b) < 0;
}

template <class Attributes>
auto place_of(Attributes& attributes, std::string_view name) {
  const auto place = std::ranges::lower_bound(attributes, name, before, &Ad::Attribute::name);
  return std::pair(place, place != attributes.end() && !before(name, place->name));
}

}  // namespace

Ad::Ad(std::vector<Attribute> attributes) {
  // Sorted first, so that each is added at the end.
  std::ranges::stable_sort(attributes, before, &Attribute::name);
  attributes_.reserve(attributes.size());
  for (Attribute& attribute : attributes) set(attribute.name, std::move(attribute.expr));
}

void Ad::set(std::string_view name, Expr expr) {
  if (const auto [place, taken] = place_of(attributes_, name); taken) {
    place->expr = std::move(expr);
  } else {
    attributes_.insert(place, {std::string(name), std::move(expr)});
  }
}

void Ad::erase(std::string_view name) {
  if (const auto [place, taken] = place_of(attributes_, name); taken) attributes_.erase(place);
}

const Expr* Ad::find(std::string_view name) const {
  const auto [place, taken] = place_of(attributes_, name);
  return taken ? &place->expr : nullptr;
}

}  // namespace sheaf::classad
