#include "formats/wishes.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/size.h"
#include "base/text.h"
#include "formats/expressions.h"
#include "model/limits.h"

namespace sheaf {
namespace {

std::int64_t divided_up(std::int64_t amount, std::int64_t parts) {
  return (amount + parts - 1) / parts;
}

// Both stop just past the limit, so that check() refuses what would otherwise overflow.
std::int64_t product(std::int64_t amount, std::int64_t times) {
  constexpr std::int64_t kCeiling = (kMaxMib + 1) * kMiB;
  return times > 0 && amount > kCeiling / times ? kCeiling : amount * times;
}

int as_count(std::int64_t count) {
  return static_cast<int>(std::min<std::int64_t>(count, kMaxCount + 1));
}

std::int64_t on_each_node(const Share& share, const Request& request) {
  const std::int64_t ranks = divided_up(request.ranks, request.nodes);
  switch (share.per) {
    case Per::job:
      return divided_up(share.amount, request.nodes);
    case Per::rank:
      return product(share.amount, ranks);
    case Per::cpu:
      return product(share.amount, ranks * request.cpus_per_rank);
    case Per::gpu:
      return product(share.amount, request.gpus);
    case Per::node:
      break;
  }
  return share.amount;
}

void settle_ranks(Wishes& wishes) {
  Request& request = wishes.terms.request;
  const std::int64_t nodes = wishes.nodes.value_or(1);
  std::int64_t ranks = nodes * wishes.ranks_per_node.value_or(1);
  if (wishes.ranks_per_gpu) {
    ranks = *wishes.ranks_per_gpu * wishes.gpus.amount * (wishes.gpus.per == Per::job ? 1 : nodes);
  }
  request.ranks = wishes.ranks.value_or(as_count(ranks));
  request.nodes = wishes.nodes.value_or(
      as_count(divided_up(request.ranks, wishes.ranks_per_node.value_or(request.ranks))));
  if (request.ranks < request.nodes) {
    wishes.warn(fmt::format("{} cannot fill {} nodes, so the job asks for {}",
                            counted(request.ranks, "rank"), request.nodes, request.ranks));
    request.nodes = request.ranks;
  }
}

Spread spread_of(const Wishes& wishes) {
  const Request& request = wishes.terms.request;
  // Only sbatch and bsub read a bare number of ranks as leave to use several nodes.
  const Dialect dialect = wishes.program.dialect;
  const bool is_loose =
      dialect == Dialect::none || dialect == Dialect::slurm || dialect == Dialect::lsf;
  if (!is_loose || wishes.nodes || wishes.ranks_per_node || wishes.pack || request.ranks == 1 ||
      request.gpus > 0) {
    return Spread::never;
  }
  const auto is_per_node = [](const auto& entry) { return entry.second.per == Per::node; };
  return std::ranges::all_of(wishes.memory, is_per_node) ? Spread::memory_per_node
                                                         : Spread::memory_per_rank;
}

std::optional<std::int64_t> mib_if_any(std::int64_t bytes) {
  return bytes > 0 ? std::optional(to_mib(bytes)) : std::nullopt;
}

}  // namespace

void Wishes::warn(const std::string& message) {
  warnings.push_back(where.empty() ? message : where + ": " + message);
}

Error Wishes::placed(Error problem) const {
  problem.code = source == Source::script ? ErrorCode::invalid : ErrorCode::usage;
  return where.empty() ? problem : located(where, std::move(problem));
}

void Wishes::claim(std::string_view field) {
  if (field.empty()) return;
  if (source == Source::command_line) {
    origins.erase(std::string(field));
    typed_fields.emplace(field);
  } else {
    origins[std::string(field)] = where;
  }
}

Result<void> settle_request(Wishes& wishes) {
  const bool counts_by_gpu =
      wishes.ranks_per_gpu || wishes.cpus_per_gpu || wishes.memory.contains("mem-per-gpu");
  if (counts_by_gpu && wishes.gpus.amount == 0) {
    return fail({.message = "the job asks for something per GPU, but for no GPU",
                 .hint = "add --gpus",
                 .field = wishes.memory.contains("mem-per-gpu") ? "memory" : "cpus"});
  }
  settle_ranks(wishes);
  Request& request = wishes.terms.request;
  request.gpus = as_count(on_each_node(wishes.gpus, request));
  if (request.gpu_memory_mib && request.gpus == 0) {
    request.gpus = 1;
    request.gpu_permille = request.nodes == 1 ? 0 : kWholeGpu;
  }

  const std::int64_t least_cpus = std::max<std::int64_t>(
      wishes.least_cpus_per_node, std::int64_t{request.gpus} * wishes.cpus_per_gpu.value_or(0));
  request.cpus_per_rank =
      std::max(request.cpus_per_rank,
               as_count(divided_up(least_cpus, divided_up(request.ranks, request.nodes))));

  std::int64_t memory = 0;
  for (const auto& [name, share] : wishes.memory) {
    memory = std::max(memory, on_each_node(share, request));
  }
  const int folded = wishes.pack ? request.nodes : 1;
  request.memory_mib = mib_if_any(product(memory, folded));
  request.tmp_mib = mib_if_any(product(on_each_node(wishes.tmp, request), folded));
  request.gpus = as_count(product(request.gpus, folded));
  request.nodes /= folded;
  wishes.terms.spread = spread_of(wishes);
  wishes.terms.cpus_unsaid =
      !wishes.origins.contains("cpus") && !wishes.typed_fields.contains("cpus");

  for (const auto& [option, condition] : wishes.conditions) {
    if (std::ssize(request.requirements) > kMaxWordBytes) break;  // check() will refuse it.
    request.requirements = combined(request.requirements, "&&", condition);
  }
  if (request.benchmark) request.benchmark->time = request.time;
  request.rank = combined(request.rank, "+", wishes.preference);
  return {};
}

}  // namespace sheaf
