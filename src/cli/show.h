// show.h: prints a job's record for people.
#pragma once

#include "model/views.h"

namespace sheaf::cli {

void print_detail(const JobDetail& job);

}  // namespace sheaf::cli
