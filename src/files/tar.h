// tar.h: writes trees as a POSIX tar file, a piece at a time.
#pragma once

#include <functional>
#include <string_view>

#include "files/parcel.h"

namespace sheaf::files {

using Sink = std::function<Result<void>(std::string_view)>;

// All of these block. The first gives only the entry's bytes.
[[nodiscard]] Result<void> pour(const Parcel& parcel, const Entry& file, const Sink& sink);
[[nodiscard]] Result<void> add_to_tar(const Parcel& parcel, const std::string& folder,
                                      const Sink& sink);
[[nodiscard]] Result<void> end_tar(const Sink& sink);

}  // namespace sheaf::files
