#include "exec/keeper/journal.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/json_codec.h"
#include "base/size.h"

namespace sheaf::keeper {

Result<void> Journal::open() {
  if (!file_) file_ = SHEAF_TRY(open_file(path_, O_RDWR | O_CREAT));
  return {};
}

Result<std::optional<Record>> Journal::read() {
  SHEAF_TRY(open());
  const std::string text = SHEAF_TRY(read_all(file_.get(), path_, kMiB));
  if (text.empty()) return std::nullopt;
  Result<Record> record = from_json<Record>(std::string_view(text).substr(0, text.find('\n')));
  if (record && record->version != kJournalVersion) record = invalid("unknown version");
  if (!record) return fail(located(printable(path_) + " is damaged", record.error()));
  return *std::move(record);
}

Result<void> Journal::write(const Record& record) {
  SHEAF_TRY(open());
  lseek(file_.get(), 0, SEEK_SET);
  return write_all(file_.get(), to_json(record) + "\n", path_);
}

void Journal::sync() const {
  fdatasync(file_.get());
  const Result<Fd> folder = open_file(path_.substr(0, path_.rfind('/') + 1) + ".", O_RDONLY);
  if (folder) fsync(folder->get());
}

void Journal::remove() const { unlink(path_.c_str()); }

}  // namespace sheaf::keeper
