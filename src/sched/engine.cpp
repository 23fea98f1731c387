#include "sched/engine.h"

namespace sheaf::sched {

EngineTarget Engine::target_for(const Queue* queue) const {
  EngineTarget target = static_cast<const EngineTarget&>(terms);
  const EngineTarget* own = queue != nullptr ? find_named(queue->engines, terms.name) : nullptr;
  if (own == nullptr) return target;
  if (!own->partition.empty()) target.partition = own->partition;
  if (!own->account.empty()) target.account = own->account;
  target.options.insert(target.options.end(), own->options.begin(), own->options.end());
  return target;
}

}  // namespace sheaf::sched
