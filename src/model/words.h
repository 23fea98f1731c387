// words.h: requests and dependencies as people read them.
#pragma once

#include <string>

#include "model/request.h"
#include "model/submission.h"

namespace sheaf {

// "4 CPUs, 2 GiB of memory, 1 GPU". Leaves out what is zero.
[[nodiscard]] std::string in_words(const Resources& resources);

// "4 CPUs, 2 GiB of memory, for 1 h 30 min"
[[nodiscard]] std::string in_words(const Request& request);

// "2 GPUs of type 'a100'", "0.25 of a GPU with 8 GiB"
[[nodiscard]] std::string gpus_in_words(const Request& request);

// "afterok:12"
[[nodiscard]] std::string in_words(const Dependency& dependency);

}  // namespace sheaf
