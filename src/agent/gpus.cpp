#include "agent/gpus.h"

#include <algorithm>
#include <cstdlib>

#include "base/log.h"
#include "base/process.h"
#include "base/size.h"
#include "base/text.h"

namespace sheaf::agent {
namespace {

constexpr Seconds kPatience{20};

struct Card {
  Gpu gpu;
  std::string uuid;
};

std::string ask(const std::string& query) {
  auto answer = output_of({"nvidia-smi", query, "--format=csv,noheader"}, kPatience);
  if (!answer && answer.error().code != ErrorCode::not_found)
    log::warn("{}", answer.error().message);
  return std::move(answer).value_or("");
}

std::vector<Card> cards() {
  std::vector<Card> found;
  const std::string answer = ask("--query-gpu=index,uuid,name,memory.total");
  for (const std::string_view line : split(answer, '\n')) {
    const auto fields = split(line, ',');
    if (fields.size() < 3 || !parse_integer<unsigned>(trim(fields[0]))) continue;
    // Cards that share the machine's memory say "[N/A]".
    const auto bytes = parse_bytes(trim(fields.back()), kMiB);
    const auto memory = bytes && fields.size() > 3 ? std::optional(to_mib(*bytes)) : std::nullopt;
    found.push_back({.gpu = {std::string(trim(fields[0])), std::string(trim(fields[2])), memory},
                     .uuid = std::string(trim(fields[1]))});
  }
  return found;
}

}  // namespace

std::vector<Gpu> discover_gpus() {
  const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
  std::vector<Gpu> gpus;
  for (const Card& card : cards()) {
    const auto names_it = [&](std::string_view word) {
      return word == card.gpu.id || (word.starts_with("GPU-") && card.uuid.starts_with(word));
    };
    if (visible == nullptr || std::ranges::any_of(split(visible, ','), names_it)) {
      gpus.push_back(card.gpu);
    }
  }
  return gpus;
}

std::set<std::string> gpus_in_use() {
  std::set<std::string> ids;
  const std::string uuids = ask("--query-compute-apps=gpu_uuid");
  if (trim(uuids).empty()) return ids;
  for (const Card& card : cards()) {
    if (uuids.find(card.uuid) != std::string::npos) ids.insert(card.gpu.id);
  }
  return ids;
}

}  // namespace sheaf::agent
