// xrsl.h: reads an xRSL description, as ARC's arcsub takes it, as a portable job.
#pragma once

#include "formats/text_file.h"
#include "formats/wishes.h"

namespace sheaf::rsl {

// Each attribute is honoured, warned about or refused. Arguments that the job has already come
// after those of the description.
[[nodiscard]] Result<void> read_description(const TextFile& file, Wishes& wishes);

}  // namespace sheaf::rsl
