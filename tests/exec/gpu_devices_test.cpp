// Finds GPUs' device files in a tree laid out as NVIDIA's driver does it.
#include "exec/gpu_devices.h"

#include <gmock/gmock.h>

#include "base/posix.h"
#include "exec/tree_walk.h"

namespace sheaf {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(GpuDevices, NumbersTheCardsThatArePresentByBusAddress) {
  const std::string root = testing::TempDir() + "sheaf-gpus-" + random_token();
  for (const auto& [address, minor] : {std::pair{"1a", "2"}, {"3b", "1"}, {"af", "0"}}) {
    const std::string folder = root + "/proc/driver/nvidia/gpus/0000:" + address + ":00.0";
    ASSERT_TRUE(make_folder(folder, 0700));
    ASSERT_TRUE(replace_file(folder + "/information",
                             std::string("Model: \t\t A100\nDevice Minor: \t ") + minor + "\n"));
  }
  ASSERT_TRUE(make_folder(root + "/dev", 0700));
  for (const char* name : {"/dev/nvidia0", "/dev/nvidia2", "/dev/nvidiactl"}) {
    ASSERT_TRUE(replace_file(root + name, ""));
  }
  const auto granted = [&](const std::string& id) { return devices_of({&id, 1}, root); };

  EXPECT_THAT(granted("0").cards, ElementsAre(root + "/dev/nvidia2"));
  EXPECT_THAT(granted("1").cards, ElementsAre(root + "/dev/nvidia0"));
  EXPECT_THAT(granted("1").controls, ElementsAre(root + "/dev/nvidiactl"));
  EXPECT_THAT(granted("2").controls, IsEmpty());
  remove_tree(root);
}

}  // namespace
}  // namespace sheaf
