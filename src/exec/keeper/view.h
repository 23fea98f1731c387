// view.h: lists all that a sandboxed step may reach. A new root shows it; Landlock allows it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "exec/gpu_devices.h"
#include "exec/keeper/folder.h"
#include "exec/protocol.h"

namespace sheaf::keeper {

inline constexpr const char* kGuestName = "guest";

struct Shown {
  enum class Use : std::uint8_t { read, write, device };

  std::string source;
  std::string place;
  Use use = Use::read;
  bool optional = false;  // Not every machine has it.
};

struct View {
  std::vector<Shown> shown;
  std::vector<std::string> secrets;
  bool network = false;
};

[[nodiscard]] View view_of(const Sandbox& sandbox, const Start& start, const Folder& folder,
                           const GpuDevices& gpus);

}  // namespace sheaf::keeper
