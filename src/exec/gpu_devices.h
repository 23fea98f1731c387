// gpu_devices.h: the device files through which a program reaches particular NVIDIA GPUs.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace sheaf {

struct GpuDevices {
  std::vector<std::string> cards;
  std::vector<std::string> controls;  // What every user of a card needs too.
};

// The ids are nvidia-smi's. One that names no card, as on a node whose GPUs are merely declared,
// adds nothing. `root` is put before /proc and /dev.
[[nodiscard]] GpuDevices devices_of(std::span<const std::string> gpu_ids,
                                    const std::string& root = "");

}  // namespace sheaf
