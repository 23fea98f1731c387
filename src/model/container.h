// container.h: the images that a job runs in, and what a node needs for them.
//
// An image is a registry's, as in "docker://debian:12", or else a path: absolute for an in-place
// job, and that of one of its inputs for a portable one.
#pragma once

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace sheaf {

// `tes` is a foreign service's, whatever that may be.
enum class Runtime : std::uint8_t { none, apptainer, podman, tes };
BOOST_DESCRIBE_ENUM(Runtime, none, apptainer, podman, tes)

// Fewer runtimes can run each than the one before it.
enum class ImageKind : std::uint8_t { none, registry, archive, apptainer };
BOOST_DESCRIBE_ENUM(ImageKind, none, registry, archive, apptainer)

struct Containers {
  std::vector<std::string> images;  // One, or for a TES task one for each executor.
  bool is_task = false;             // The script is a TES task.
  std::string runtime;              // The program. The node fills it in.
};
BOOST_DESCRIBE_STRUCT(Containers, (), (images, is_task, runtime))

inline constexpr std::string_view kRegistry = "docker://";

[[nodiscard]] ImageKind kind_of_image(std::string_view image);
[[nodiscard]] ImageKind kind_of_images(std::span<const std::string> images);
[[nodiscard]] bool can_run(Runtime runtime, ImageKind kind);
// By the program's name. Empty text gives none.
[[nodiscard]] Runtime runtime_of(std::string_view program);

// A bare name is one in a Docker registry.
[[nodiscard]] std::string image_url(std::string_view name);
// With no digest, and no tag but "latest".
[[nodiscard]] bool may_change(std::string_view image);
[[nodiscard]] Result<void> check_image(const std::string& image, bool is_portable);

}  // namespace sheaf
