#include "model/container.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace sheaf {
namespace {

constexpr std::size_t kLongestImage = 2048;

bool has_scheme(std::string_view image) { return image.find("://") != std::string_view::npos; }

std::string_view last_part(std::string_view image) { return split(image, '/').back(); }

Result<void> check_name(const std::string& image) {
  const std::string scheme = image.substr(0, image.find("://"));
  const std::string_view name = std::string_view(image).substr(scheme.size() + 3);
  if (scheme != "docker" && scheme != "oras" && scheme != "library")
    return invalid(in_quotes(image) + " is not an image",
                   "begin with docker://, oras:// or library://");
  const auto fits = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("._-/:@").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!name.empty() && std::isalnum(static_cast<unsigned char>(name.front())) != 0 &&
      std::ranges::all_of(name, fits))
    return {};
  return invalid(in_quotes(name) + " is not the name of an image");
}

}  // namespace

ImageKind kind_of_image(std::string_view image) {
  if (image.starts_with(kRegistry)) return ImageKind::registry;
  const std::string name = lower(image);
  const bool is_archive =
      name.ends_with(".tar") || name.ends_with(".tar.gz") || name.ends_with(".tgz");
  return is_archive && !has_scheme(image) ? ImageKind::archive : ImageKind::apptainer;
}

ImageKind kind_of_images(std::span<const std::string> images) {
  ImageKind kind = ImageKind::none;
  for (const std::string& image : images) kind = std::max(kind, kind_of_image(image));
  return kind;
}

bool can_run(Runtime runtime, ImageKind kind) {
  return kind <= (runtime == Runtime::apptainer ? ImageKind::apptainer
                  : runtime == Runtime::podman  ? ImageKind::archive
                  : runtime == Runtime::tes     ? ImageKind::registry
                                                : ImageKind::none);
}

Runtime runtime_of(std::string_view program) {
  const std::string_view name = last_part(program);
  if (name == "apptainer" || name == "singularity") return Runtime::apptainer;
  return name == "podman" ? Runtime::podman : Runtime::none;
}

std::string image_url(std::string_view name) {
  return std::string(has_scheme(name) ? "" : kRegistry).append(name);
}

bool may_change(std::string_view image) {
  const std::string_view name = last_part(image);
  return name.find(':') == std::string_view::npos || name.ends_with(":latest");
}

Result<void> check_image(const std::string& image, bool is_portable) {
  if (image.empty() || image.size() > kLongestImage || printable(image) != image)
    return invalid(in_quotes(image) + " is not the name of an image");
  if (has_scheme(image)) return check_name(image);
  if (image.starts_with('/') == is_portable)
    return invalid(in_quotes(image) +
                   (is_portable ? " is not among the job's inputs" : " is not an absolute path"));
  // The runtimes take what follows one for a tag.
  if (!is_portable && kind_of_image(image) == ImageKind::archive &&
      image.find(':') != std::string::npos)
    return invalid(in_quotes(image) + " has a colon in its path", "rename the file or its folder");
  return {};
}

}  // namespace sheaf
