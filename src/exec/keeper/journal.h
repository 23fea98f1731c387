// journal.h: what a keeper writes down so that another can clear up after it.
//
// The file's first line is the one record, overwritten in place: that survives kill -9 whole, needs
// no new disk space, and spares the file system any change of size or name.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <optional>
#include <string>

#include "base/posix.h"
#include "exec/protocol.h"

namespace sheaf::keeper {

inline constexpr int kJournalVersion = 1;

struct Record {
  int version = 0;
  std::string boot;
  Containment containment;
  std::string scratch;
  std::optional<Tenancy> tenancy;
  // The attempt's first process, noted only where no cgroup lists it.
  pid_t first_pid = 0;
  std::int64_t first_birth = 0;
  std::optional<Outcome> outcome;
};
BOOST_DESCRIBE_STRUCT(Record, (),
                      (version, boot, containment, scratch, tenancy, first_pid, first_birth,
                       outcome))

class Journal {
 public:
  explicit Journal(std::string path) : path_(std::move(path)) {}

  // Empty when the journal is new.
  [[nodiscard]] Result<std::optional<Record>> read();
  [[nodiscard]] Result<void> write(const Record& record);
  // Makes the last record survive a power cut.
  void sync() const;
  void remove() const;

 private:
  [[nodiscard]] Result<void> open();

  std::string path_;
  Fd file_;
};

}  // namespace sheaf::keeper
