// tags.h: the names by which a site knows its own jobs in an engine, and their folders in the
// spool.
//
// Each follows from an id and the site's secret, so it survives any crash, and nobody else can
// make its folder first.
#pragma once

#include <string>
#include <string_view>

#include "base/ids.h"

namespace sheaf::engines {

class Tags {
 public:
  Tags(const std::string& secret, const std::string& engine);

  // "sheaf-12_3-" and 20 hexadecimal digits. The label is only for people to read.
  [[nodiscard]] std::string of(AttemptId attempt, std::string_view label) const;
  [[nodiscard]] std::string of_inputs(JobId job) const;
  [[nodiscard]] std::string of_account(std::uint32_t uid) const;
  // Whether this site has given it to this engine, now or earlier.
  [[nodiscard]] bool is_ours(std::string_view name) const;

  // What a pilot shows to be let in. It begins with its ticket and a dot.
  [[nodiscard]] std::string key_of(AttemptId ticket) const;

 private:
  [[nodiscard]] std::string digest(std::string_view purpose, std::uint64_t id) const;

  std::string seed_;
  std::string mark_;
};

}  // namespace sheaf::engines
