// tes_client.h: calls to a foreign TES service, through curl. Errors are as in engine.h.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engines/commands.h"
#include "engines/engine.h"
#include "model/tes.h"

namespace sheaf::engines {

class TesClient {
 public:
  // `commands` must outlast this.
  TesClient(Commands& commands, TesService service)
      : commands_(commands), service_(std::move(service)) {}

  // Gives the id.
  [[nodiscard]] Result<std::string> create(const tes::Task& task);
  [[nodiscard]] Result<void> cancel(const std::string& id);
  // In the BASIC view. An empty state stands for any.
  [[nodiscard]] Result<std::vector<tes::Task>> list(std::string_view name_prefix,
                                                    std::string_view state);
  // By its id, or if that is not known by its name. Empty if the service has no such task.
  [[nodiscard]] Result<std::optional<tes::Task>> find(const Handle& task, std::string_view view);

 private:
  [[nodiscard]] Result<std::string> call(const std::string& target,
                                         const std::optional<std::string>& body = {});

  Commands& commands_;
  TesService service_;
};

// With the text of its token's file, if it has one and that can be read.
[[nodiscard]] TesService with_token(TesService service);

[[nodiscard]] Phase phase_of(const tes::Task& task);

// The one node that stands for all of a service's.
inline constexpr std::string_view kTesNode = "service";

}  // namespace sheaf::engines
