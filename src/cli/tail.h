// tail.h: reads what is new in jobs' logs: from their files if they are on this machine, with the
// user's rights, and otherwise through the site.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "cli/client.h"
#include "model/file_views.h"

namespace sheaf::cli {

class Tail {
 public:
  explicit Tail(Client& client) : client_(client) {}

  // A file that tasks share is read once.
  using Sink = std::function<Result<void>(std::string_view)>;
  [[nodiscard]] Result<void> read_new(const LogFiles& task, bool errors, const Sink& sink);

 private:
  [[nodiscard]] Result<LogSlice> read(const LogFiles& task, bool errors, std::int64_t offset);

  Client& client_;
  std::map<std::string, std::int64_t> shown_;
};

}  // namespace sheaf::cli
