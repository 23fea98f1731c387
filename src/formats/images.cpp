#include "formats/images.h"

#include <filesystem>

#include "base/text.h"
#include "model/patterns.h"

namespace sheaf {
namespace {

namespace fs = std::filesystem;

// "python" is a registry's, even beside a folder of that name.
bool names_a_file(const std::string& image) {
  const std::string name = lower(image);
  return !is_url(image) &&
         (name.starts_with('/') || name.starts_with('.') || name.ends_with(".sif") ||
          name.ends_with(".simg") || kind_of_image(image) == ImageKind::archive);
}

Result<std::string> image_for(const Transfer& given, Wishes& wishes) {
  if (!names_a_file(given.from)) return image_url(given.from);
  const fs::path path = fs::path(path_from(given.base, given.from)).lexically_normal();
  std::error_code error;
  if (wishes.terms.request.portable) {
    if (fs::is_directory(path, error))
      return invalid(in_quotes(given.from) + " is a folder, which cannot travel as an image",
                     "make a .sif file of it with `apptainer build`");
    std::string place = beneath(given.base, path).value_or(path.filename());
    SHEAF_TRY(wishes.inputs.add({given.from, given.base, place}));
    return place;
  }
  if (!fs::exists(path, error)) return invalid("there is no image " + in_quotes(given.from));
  // Slurm's option names an OCI bundle.
  const bool is_bundle =
      fs::exists(path / "config.json", error) && fs::is_directory(path / "rootfs", error);
  return is_bundle ? path / "rootfs" : path;
}

}  // namespace

Result<void> set_container(Wishes& wishes, std::string_view value) {
  if (trim(value).empty()) return invalid("it names no image");
  wishes.container = {.from = tilde_expanded(trim(value), wishes.submitter.home),
                      .base = wishes.base};
  return {};
}

Result<void> settle_image(Wishes& wishes) {
  const std::string& demand = wishes.container.place;
  if (wishes.container.from.empty())
    return demand.empty() ? Result<void>()
                          : invalid(demand + ": this universe needs a container_image");
  Result<std::string> image = image_for(wishes.container, wishes);
  if (!image) image.error().field = "container";
  wishes.program.images = {SHEAF_TRY(std::move(image))};
  return {};
}

}  // namespace sheaf
