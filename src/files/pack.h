// pack.h: gathers files and folders into a Parcel.
//
// Adding only lists, so a refusal comes before any long reading. Beneath the folder that it is
// given, a packer follows no link, whatever a running job does meanwhile. A link travels as a link;
// one that leads out, a pipe, a socket and a device are refused by name.
#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "files/parcel.h"

namespace sheaf {
struct LocalInput;
}

namespace sheaf::files {

struct PackOptions {
  // Refuses the files of any other, which a job could have brought in by a hard link.
  std::optional<uid_t> owner;
  // For files that may still change: an empty folder, which gets a copy of each as it is read and
  // must outlast the parcel. Files that vanish meanwhile are left out. Without it, a file that
  // grows is sent as it was, and one that is rewritten fails the transfer.
  std::string copies;
  Progress progress;
  // If this is set, finish() tells it of files that cannot travel, and packs the others. Of two for
  // one place, and past the limit on their number, those that were added first stay.
  std::function<void(const Error&)> left_out;
  // Says which files to pass over, of those that would keep their path.
  std::function<bool(const std::string&)> stays;
};

class Packer {
 public:
  explicit Packer(PackOptions options = {});
  ~Packer();

  // Adds `source`, which is beneath `folder`, with all that it holds, as `path`. Either may be ".".
  // Gives the first refusal, having added all the rest; `not_found` means that there is no source.
  // `folder` must stay open as long as the parcel is used.
  [[nodiscard]] Result<void> add(int folder, const std::string& source, const std::string& path);
  [[nodiscard]] Result<void> add(const LocalInput& input);

  // Reads the files, and checks the tree. A file that was added twice in one place counts once.
  [[nodiscard]] Result<Parcel> finish() &&;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

[[nodiscard]] Result<Parcel> pack(const std::vector<LocalInput>& inputs, Progress progress = {});

}  // namespace sheaf::files
