#include "sched/lots.h"

#include "sched/crowd.h"

namespace sheaf::sched {

Lots::Lots(Books& books, AttemptId last_attempt, Instant now)
    : books_(books),
      hosts_(books.census.all(books.hosts)),
      last_attempt_(last_attempt),
      now_(now),
      made_(hosts_.size()) {
  // Their fences are as the pass finds them.
  for (const auto& [key, slot] : books.slots()) {
    for (const Allotment& part : slot.nodes) {
      if (books.hosts.contains(part.node)) std::ignore = of(part.node);
    }
  }
}

Lot& Lots::make(std::size_t index) {
  made_[index] = std::make_unique<Lot>(*hosts_[index], index, covers_, books_, last_attempt_, now_);
  return *made_[index];
}

void Lots::cover(const Line& line, const Band& band, Welcome welcome, Instant start) {
  covers_.push_back({&line, welcome, start, &band, ++covers_made_});
}

void Lots::uncover(const Line& line) {
  std::erase_if(covers_, [&](const Lot::Cover& cover) { return cover.line == &line; });
  first_uncovered_.clear();
}

bool Lots::has_uncovered(const Band& band, Welcome welcome) {
  const auto is_bare = [&](std::size_t index) {
    return (*this)[index].coverer(welcome) == nullptr;
  };
  if (band.crew.empty()) return false;
  std::size_t& first = first_uncovered_.try_emplace(&band, band.indexes.front()).first->second;
  if (first == Bits::npos || is_bare(first)) return first != Bits::npos;
  Bits rest = band.has;
  for (const Lot::Cover& cover : covers_) {
    if (cover.welcome >= welcome) rest -= cover.band->has;
  }
  for (first = rest.find_first(); first != Bits::npos && !is_bare(first);)
    first = rest.find_next(first);
  return first != Bits::npos;
}

}  // namespace sheaf::sched
