#include "exec/keeper/allocation.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/json.h"
#include "base/node_names.h"
#include "base/process.h"
#include "base/text.h"
#include "exec/kernel_files.h"
#include "exec/words.h"

namespace sheaf::keeper {
namespace {

std::string_view value_in(const Words& environment, const std::string& name) {
  const auto found = std::ranges::find_if(
      environment, [&](const std::string& it) { return it.starts_with(name + "="); });
  return found == environment.end() ? "" : std::string_view(*found).substr(name.size() + 1);
}

bool is_among(std::string_view variable, const Words& starts) {
  return std::ranges::any_of(starts, [&](const auto& it) { return variable.starts_with(it); });
}

Words names_in(std::string_view value, spool::NodeList::Form form) {
  if (form == spool::NodeList::Form::ranges) return parse_node_list(value).value_or(Words{});
  Words names;
  if (form == spool::NodeList::Form::file) {
    const std::string text = text_of(std::string(value));
    for (const std::string_view line : split(text, '\n')) names.emplace_back(split(line, ' ')[0]);
  } else {
    const std::vector<std::string_view> words = split(trim(value), ' ');
    for (std::size_t at = 0; at < words.size(); at += 2) names.emplace_back(words[at]);
  }
  return names;
}

}  // namespace

Words nodes_in(const spool::Allocation& allocation, const Words& environment) {
  Words nodes;
  for (const auto& [variable, form] : allocation.nodes) {
    for (std::string& name : names_in(value_in(environment, variable), form)) {
      if (is_node_name(name) && std::ranges::count(nodes, name) == 0) {
        nodes.push_back(std::move(name));
      }
    }
    if (!nodes.empty()) return nodes;
  }
  return {host_name()};
}

Result<Start> fitted(const spool::Order& order, const Words& nodes, const Words& environment) {
  // A node's name may be in any path, variable or line, and needs no quoting in JSON.
  std::string text = to_json(Command(order.start));
  for (std::size_t node = 0; node < order.stand_ins.size(); ++node) {
    const std::string& stand_in = order.stand_ins[node];
    const std::string& name = nodes[node % nodes.size()];
    if (stand_in.empty()) return invalid("the order is damaged");
    for (auto at = text.find(stand_in); at != std::string::npos; at = text.find(stand_in, at)) {
      text.replace(at, stand_in.size(), name);
      at += name.size();
    }
  }
  Start start = std::get<Start>(SHEAF_TRY(from_json<Command>(text)));

  const spool::Allocation& allocation = order.allocation;
  const Seat& seat = start.invocation.seat;
  if (std::cmp_less(nodes.size(), seat.nodes))
    return invalid(fmt::format("the engine has given it {}, not {}",
                               counted(std::ssize(nodes), "node"), seat.nodes));
  const Words devices{"CUDA_VISIBLE_DEVICES=", "CUDA_DEVICE_ORDER=", "ROCR_VISIBLE_DEVICES=",
                      "GPU_DEVICE_ORDINAL="};
  const bool in_place = !start.sandbox;
  Words& variables = start.invocation.variables;
  if (in_place) {
    std::erase_if(variables, [&](const auto& it) { return is_among(it, allocation.dropped); });
  }
  for (const std::string& variable : environment) {
    const bool is_passed =
        is_among(variable, allocation.passed) && !is_among(variable, allocation.but);
    if (is_among(variable, devices) || (in_place && is_passed)) variables.push_back(variable);
  }
  for (const std::string_view gpu : split(value_in(environment, "CUDA_VISIBLE_DEVICES"), ',')) {
    if (!gpu.empty()) start.tenancy.gpu_ids.emplace_back(gpu);
  }
  return start;
}

}  // namespace sheaf::keeper
