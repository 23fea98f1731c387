#include "sched/allowance.h"

namespace sheaf::sched {

std::optional<Allowance::Shortage> Allowance::shortage(const Draws& draws, Instant end) const {
  for (const Draw& draw : draws) {
    if (quotas_[draw.quota].used + draw.amount > quotas_[draw.quota].most) return Shortage{draw};
  }
  for (const Draw& draw : draws) {
    const auto all = kept_.find(draw.quota);
    if (all == kept_.end()) continue;
    std::int64_t left = quotas_[draw.quota].most - quotas_[draw.quota].used;
    for (const Kept& kept : all->second) {
      if (kept.from < end) left -= kept.amount;
      if (left < draw.amount) return Shortage{draw, kept.line};
    }
  }
  return std::nullopt;
}

void Allowance::keep(const Line& line, const Draws& draws, Instant from) {
  for (const auto& [quota, amount] : draws) kept_[quota].push_back({&line, amount, from});
}

std::vector<std::pair<Draw, Instant>> Allowance::let_go(const Line& line) {
  std::vector<std::pair<Draw, Instant>> was;
  for (auto& [quota, all] : kept_) {
    std::erase_if(all, [&, of = quota](const Kept& kept) {
      if (kept.line == &line) was.emplace_back(Draw{of, kept.amount}, kept.from);
      return kept.line == &line;
    });
  }
  return was;
}

}  // namespace sheaf::sched
