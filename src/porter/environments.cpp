#include "porter/environments.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sha256.h"
#include "base/text.h"
#include "exec/tree_walk.h"
#include "files/beneath.h"
#include "porter/disk.h"

namespace sheaf::porter {
namespace {

// Gives its size. It becomes the agent's, since the guest's uid will pass to another job.
Result<std::int64_t> take_over(const std::string& path, const std::optional<files::Owner>& guest) {
  const Fd top = SHEAF_TRY(open_file(path, O_PATH | O_DIRECTORY | O_NOFOLLOW));
  std::int64_t bytes = 0;
  for (std::vector<std::string> folders{"."}; !folders.empty();) {
    const std::string here = std::move(folders.back());
    folders.pop_back();
    const Fd folder = SHEAF_TRY(files::open_folder(top.get(), here));
    std::vector<std::string> names = SHEAF_TRY(files::names_in(folder.get(), "."));
    names.emplace_back(".");
    for (const std::string& name : names) {
      const Fd it(openat(folder.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
      struct stat status{};
      if (fstat(it.get(), &status) != 0) return os_error("cannot read " + in_quotes(name));
      if (S_ISDIR(status.st_mode) && name != ".") {
        folders.push_back(files::joined(here, name));
        continue;
      }
      bytes += status.st_size;
      // The kernel takes away a set-user-ID bit as it does this.
      if (guest && status.st_uid == guest->uid &&
          fchownat(it.get(), "", geteuid(), getegid(), AT_EMPTY_PATH) != 0) {
        return os_error("cannot change the owner of " + in_quotes(name));
      }
    }
  }
  return bytes;
}

// Has the step fill `into`, unless the product is ready. Its workshop holds `archive`, if there is
// one.
Result<void> make_product(Trip& trip, Product& product, const std::string& key,
                          const std::string& into, std::optional<Entry> archive,
                          const keeper::Step& step, const std::string& doing) {
  if (product.ready()) return {};
  SHEAF_TRY(make_for(trip.errand.account, trip.berth.workshop()));
  SHEAF_TRY(make_for(trip.errand.account, into));
  if (archive) {
    archive->tasks.reset();
    const Fd workshop = SHEAF_TRY(open_file(trip.berth.workshop(), O_PATH | O_DIRECTORY));
    SHEAF_TRY(files::unpack(trip.cache.blobs().parcel({.entries = {*archive}}), workshop.get(),
                            {.owner = trip.owner}));
  }
  SHEAF_TRY(trip.run_helper(step, doing));
  remove_tree(trip.berth.workshop());
  const Result<std::int64_t> bytes = take_over(into, trip.owner);
  // What is in there was the archive's doing, so the node is not at fault.
  if (!bytes) return invalid(doing + ": " + bytes.error().message);
  SHEAF_TRY(trip.cache.insist({key, *bytes}));
  return product.seal(*bytes);
}

}  // namespace

Result<std::string> provide_environment(Trip& trip, const Entry& archive) {
  // conda-unpack writes into it the path at which it is seen.
  const bool own_root = trip.steps.sandbox().has_own_root();
  const std::string seen_at = own_root ? std::string(kEnvironmentPlace) : trip.posting.cache;
  std::string key = sha256_hex("environment " + archive.sha256 + seen_at);
  Product product = SHEAF_TRY(trip.cache.product(key, !own_root));
  const std::string folder = product.folder() + "/env";
  Entry copy = archive;
  copy.path = files::last_part(archive.path);
  SHEAF_TRY(make_product(trip, product, key, folder, copy,
                         trip.steps.unpack_environment(copy.path, folder),
                         "cannot unpack " + in_quotes(archive.path)));
  trip.steps.activate(folder);
  return key;
}

Result<std::string> provide_image(Trip& trip, const std::string& image, const Entry* file) {
  std::optional<Entry> copy;
  std::string content = image;
  if (file != nullptr) {
    copy.emplace(*file).path =
        kind_of_image(image) == ImageKind::archive ? "image.tar" : "image.sif";
    content = file->sha256;
  } else if (may_change(image)) {
    content += " for job " + std::to_string(raw(trip.errand.start.tenancy.job));
  }
  std::string key = sha256_hex("image " + content + " " + trip.job.containers.runtime);
  Product product = SHEAF_TRY(trip.cache.product(key, !trip.steps.sandbox().has_own_root()));
  const std::string folder = product.folder() + "/image";
  SHEAF_TRY(make_product(trip, product, key, folder, copy,
                         trip.steps.pull_image(copy ? copy->path : image, folder),
                         "cannot get the image " + in_quotes(image)));
  trip.steps.contain(folder);
  return key;
}

}  // namespace sheaf::porter
