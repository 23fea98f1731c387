// scratch_store.h: a store in a folder of its own, which goes when the test ends.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <string>

#include "base/posix.h"
#include "store/database.h"
#include "store/reader.h"
#include "store/store.h"

namespace sheaf::store {

class ScratchStore {
  struct Folder {
    // In memory where possible: thousands of commits would spend their time in fsync.
    std::string path = std::string(access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp") +
                       "/sheaf-test-" + random_token();
    Folder() { std::filesystem::create_directory(path); }
    Folder(const Folder&) = delete;
    ~Folder() {
      std::error_code ignored;
      std::filesystem::remove_all(path, ignored);
    }
  } folder_;

 public:
  std::string path = folder_.path + "/site.db";
  Store store = Store::open(path).value();
  Archive archive = Archive::open(path).value();

  // What `ask` makes of a Reader.
  template <class Ask>
  auto read(Ask ask) {
    return archive.read([&](Reader& reader) { return Result<decltype(ask(reader))>(ask(reader)); })
        .value();
  }

  // Changes the database behind the store's back.
  void tamper(const std::string& sql) const {
    Database(path, Database::Access::write).run_script(sql);
  }
};

}  // namespace sheaf::store
