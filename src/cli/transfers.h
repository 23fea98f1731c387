// transfers.h: sends a portable job's inputs to the site, and brings its results from there.
//
// A transfer whose connection breaks carries on from where it was, for as long as it gets further.
#pragma once

#include <string>
#include <vector>

#include "cli/client.h"
#include "files/parcel.h"
#include "formats/draft.h"
#include "model/file_views.h"

namespace sheaf::cli {

// Refuses what could not travel, without reading any file.
[[nodiscard]] Result<void> check_inputs(const std::vector<LocalInput>& inputs);
[[nodiscard]] Result<files::Parcel> read_inputs(const std::vector<LocalInput>& inputs);
[[nodiscard]] Result<Digest> send_inputs(Client& client, const files::Parcel& parcel);

// Makes the directory if it is missing.
[[nodiscard]] Result<Fetched> fetch_results(Client& client, const TaskRef& job,
                                            const std::string& directory);

}  // namespace sheaf::cli
