// drafter.h: reads a job as `sheaf submit` would, for a caller who has only uploaded its files.
//
// A script's directives can name any path, so this happens in a process whose root directory is the
// folder of uploads.
#pragma once

#include "model/portal.h"

namespace sheaf::site {

// Where the job then seems to have been submitted.
inline constexpr std::string_view kUploadFolder = "/upload";

struct DraftOrder {
  std::string root;  // It holds kUploadFolder.
  std::vector<std::string> words;
  std::string user;
  std::optional<std::int64_t> lsf_memory_unit_bytes;
  bool is_owner = false;  // The user is the site's own account, and needs no confining.
};
BOOST_DESCRIBE_STRUCT(DraftOrder, (), (root, words, user, lsf_memory_unit_bytes, is_owner))

struct Drafted : DraftView {
  Tree inputs;
  std::optional<Error> error;
};
BOOST_DESCRIBE_STRUCT(Drafted, (DraftView), (inputs, error))

// Blocks.
[[nodiscard]] Result<Drafted> draft_apart(const DraftOrder& order);

// The other end, which is `sheafd draft`.
[[nodiscard]] Result<void> run_drafter();

}  // namespace sheaf::site
