#include "sched/matching.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include "base/size.h"
#include "base/text.h"

namespace sheaf::sched {
namespace {

enum class Obstacle : std::uint8_t { none, nodes, name, cpus, memory, gpus, tmp };

std::int64_t suitable_gpus(const Request& request, const NodeSpec& node) {
  return std::ranges::count_if(node.gpus, [&](const Gpu& gpu) { return suits(gpu, request); });
}

// Builds no text, because every pass asks.
Obstacle first_obstacle(const Request& request, const NodeSpec& node) {
  const auto names_it = [&](const auto& names) { return std::ranges::count(names, node.name) > 0; };
  if (request.nodes > 1) return Obstacle::nodes;
  if (names_it(request.not_on_nodes)) return Obstacle::name;
  if (!request.on_nodes.empty() && !names_it(request.on_nodes)) return Obstacle::name;
  if (request.cpus_per_node() > node.cpus) return Obstacle::cpus;
  if (request.memory_mib > node.memory_mib) return Obstacle::memory;
  if (request.gpus > 0 && request.gpus > suitable_gpus(request, node)) return Obstacle::gpus;
  if (request.tmp_mib > node.tmp_mib) return Obstacle::tmp;
  return Obstacle::none;
}

// "a100_80gb" should find "NVIDIA A100 80GB PCIe".
std::string letters_and_digits(std::string_view text) {
  std::string kept = lower(text);
  std::erase_if(kept, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  return kept;
}

}  // namespace

bool suits(const Gpu& gpu, const Request& request) {
  return request.gpu_type.empty() || letters_and_digits(gpu.model).find(
                                         letters_and_digits(request.gpu_type)) != std::string::npos;
}

Resources demand(const Request& request, const NodeSpec& node) {
  return {.cpus = request.exclusive ? node.cpus : request.cpus_per_node(),
          .memory_mib = request.all_memory ? node.memory_mib : request.memory_mib.value_or(0),
          .gpus = request.gpus,
          .tmp_mib = request.tmp_mib.value_or(0)};
}

bool could_run(const Request& request, const NodeSpec& node) {
  return first_obstacle(request, node) == Obstacle::none;
}

std::optional<Error> objection(const Request& request, const NodeSpec& node) {
  const auto short_of = [&](const char* field, const std::string& asked, const std::string& has) {
    return Error{.message = fmt::format("asks for {}, but node {} has {}", asked, node.name, has),
                 .hint = "ask for less; `sheaf nodes` shows what there is",
                 .field = field};
  };
  const Resources need = demand(request, node);
  switch (first_obstacle(request, node)) {
    case Obstacle::none:
      break;
    case Obstacle::nodes:
      return Error{.message = fmt::format("asks for {} nodes, but this site runs each job on one",
                                          request.nodes),
                   .hint = "add -N 1 to the command line",
                   .field = "nodes"};
    case Obstacle::name:
      return Error{.message = fmt::format("has a list of nodes that rules out node {}", node.name),
                   .hint = "`sheaf nodes` shows the names",
                   .field = "nodelist"};
    case Obstacle::cpus:
      return short_of("cpus", counted(request.cpus_per_node(), "CPU"), std::to_string(node.cpus));
    case Obstacle::memory:
      return short_of("memory", mib_in_words(need.memory_mib) + " of memory",
                      mib_in_words(node.memory_mib));
    case Obstacle::gpus: {
      const std::int64_t has = suitable_gpus(request, node);
      const std::string type =
          request.gpu_type.empty() ? "" : " of type " + in_quotes(request.gpu_type);
      return short_of("gpus", counted(need.gpus, "GPU") + type,
                      has == 0 ? "none" : std::to_string(has));
    }
    case Obstacle::tmp:
      return short_of("tmp", mib_in_words(need.tmp_mib) + " of scratch space",
                      mib_in_words(node.tmp_mib));
  }
  return std::nullopt;
}

}  // namespace sheaf::sched
