// backup.h: what a backup says of itself, in its backup.json.
#pragma once

#include <boost/describe.hpp>
#include <string>

#include "base/time.h"

namespace sheaf {

inline constexpr int kBackupFormat = 1;

struct BackupLabel {
  int format = kBackupFormat;
  std::string version;  // Of Sheaf.
  std::string site;
  Instant time{};
  std::int64_t size_bytes = 0;
};
BOOST_DESCRIBE_STRUCT(BackupLabel, (), (format, version, site, time, size_bytes))

}  // namespace sheaf
