// arrival.h: fills a portable attempt's directory: inputs, downloads and the products of its build.
#pragma once

#include "exec/errand.h"
#include "files/catalogue.h"
#include "porter/trip.h"

namespace sheaf::porter {

// Gives Ready, or Done with the reason why the program cannot start.
[[nodiscard]] keeper::PorterReport bring_in(Trip& trip, files::Catalogues& catalogues);

}  // namespace sheaf::porter
