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

std::string gpus_in_words(const Request& request) {
  const std::string memory = mib_in_words(request.gpu_memory_mib.value_or(0));
  std::string text = request.gpu_permille == kWholeGpu ? counted(request.gpus, "GPU")
                     : request.gpu_permille == 0
                         ? memory + " of a GPU"
                         : fmt::format("{} of a GPU", 1.0 * request.gpu_permille / kWholeGpu);
  if (!request.gpu_type.empty()) text += " of type " + in_quotes(request.gpu_type);
  if (request.gpu_memory_mib && request.gpu_permille > 0) text += " with " + memory;
  return text;
}

std::string in_words(const Request& request) {
  std::string text = in_words(Resources{request.cpus_per_node(), request.memory_mib.value_or(0), 0,
                                        request.tmp_mib.value_or(0)});
  if (request.gpus > 0) text += ", " + gpus_in_words(request);
  if (request.nodes > 1) text += fmt::format(" on each of {} nodes", request.nodes);
  if (request.exclusive) text += ", the node to itself";
  if (request.all_memory) text += ", all of the node's memory";
  for (const auto& [name, count] : request.licences) {
    text += ", " + counted(count, printable(name) + " licence");
  }
  return text + (request.time ? ", for " + in_words(*request.time) : ", no time limit");
}

std::string in_words(const Dependency& dependency) {
  if (dependency.kind == DependencyKind::singleton) return "singleton";
  return fmt::format("{}:{}", name_of(dependency.kind), dependency.on.text());
}

}  // namespace sheaf
