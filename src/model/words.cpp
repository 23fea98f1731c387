#include "model/words.h"

#include <fmt/core.h>

#include <vector>

#include "base/enum.h"
#include "base/size.h"
#include "base/text.h"

namespace sheaf {

std::string in_words(const Resources& resources) {
  std::vector<std::string> parts;
  if (resources.cpus > 0) parts.push_back(counted(resources.cpus, "CPU"));
  if (resources.memory_mib > 0) parts.push_back(mib_in_words(resources.memory_mib) + " of memory");
  if (resources.gpus > 0) parts.push_back(counted(resources.gpus, "GPU"));
  if (resources.tmp_mib > 0) parts.push_back(mib_in_words(resources.tmp_mib) + " of scratch space");
  return join(parts, ", ");
}

std::string in_words(const Request& request) {
  std::string text = in_words(Resources{request.cpus_per_node(), request.memory_mib.value_or(0),
                                        request.gpus, request.tmp_mib.value_or(0)});
  if (!request.gpu_type.empty()) text += fmt::format(", GPU type {}", in_quotes(request.gpu_type));
  if (request.nodes > 1) text += fmt::format(" on each of {} nodes", request.nodes);
  if (request.exclusive) text += ", the node to itself";
  if (request.all_memory) text += ", all of the node's memory";
  return text + (request.time ? ", for " + in_words(*request.time) : ", no time limit");
}

std::string in_words(const Dependency& dependency) {
  if (dependency.kind == DependencyKind::singleton) return "singleton";
  return fmt::format("{}:{}", name_of(dependency.kind), dependency.on.text());
}

}  // namespace sheaf
