#include "exec/gpu_devices.h"

#include <unistd.h>

#include <filesystem>
#include <set>

#include "base/text.h"
#include "exec/kernel_files.h"

namespace sheaf {
namespace {

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

// nvidia-smi numbers the cards that it can reach by bus address, which their files' names need not
// follow.
std::vector<std::string> cards_in_order(const std::string& root) {
  std::set<std::string> by_address;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(root + "/proc/driver/nvidia/gpus", error), end;
       entry != end; entry.increment(error)) {
    by_address.insert(entry->path());
  }
  std::vector<std::string> cards;
  for (const std::string& folder : by_address) {
    const auto minor = field_of(text_of(folder + "/information"), "Device Minor");
    std::string card = root + "/dev/nvidia" + std::to_string(minor.value_or(-1));
    if (exists(card)) cards.push_back(std::move(card));
  }
  return cards;
}

}  // namespace

GpuDevices devices_of(std::span<const std::string> gpu_ids, const std::string& root) {
  if (gpu_ids.empty()) return {};
  const std::vector<std::string> cards = cards_in_order(root);
  GpuDevices devices;
  for (const std::string& id : gpu_ids) {
    const auto index = parse_integer<std::size_t>(id);
    if (index && *index < cards.size()) devices.cards.push_back(cards[*index]);
  }
  if (devices.cards.empty()) return {};
  for (const char* name : {"/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools"}) {
    if (exists(root + name)) devices.controls.push_back(root + name);
  }
  return devices;
}

}  // namespace sheaf
