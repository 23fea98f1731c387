// depot.h: the files that a site keeps, with a folder of blobs and a quota for each user.
//
// Users share nothing, so knowing a hash tells one nothing of another's files. A blob stays while a
// stored job refers to it, while an attempt that has sent it is open, and while a Lease that began
// before its last use lasts. Any thread may call these, and most of them block.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "files/blobs.h"
#include "formats/config.h"
#include "model/file_views.h"
#include "model/records.h"

namespace sheaf::site {

// How much a collection takes. None takes what a job that has not ended needs.
enum class Collection : std::uint8_t {
  expired,  // What has not been needed for the site's `keep_files`.
  spare,    // Also ended jobs' files of which the user has a copy.
  ended,    // All that ended jobs have left.
};

class Depot {
  struct Shelf;

 public:
  Depot(Home home, const SiteSettings& settings);
  ~Depot();

  // Keeps whatever of one user's files is used while it lasts. Making and ending one never block.
  class Lease {
   public:
    Lease(Depot& depot, const User& user);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    [[nodiscard]] const files::Blobs& blobs() const;
    // Refuses what would pass the quota even without the spare files.
    [[nodiscard]] Result<void> reserve(std::int64_t bytes);
    // Checks that the tree and all its files are here.
    [[nodiscard]] Result<Tree> secure(const Digest& tree) const;
    // Keeps the tree for as long as the attempt is open.
    [[nodiscard]] Result<void> pin(AttemptId attempt, const Digest& tree) const;

   private:
    friend Depot;
    Depot& depot_;
    Shelf& shelf_;
    Instant since_;
    std::int64_t reserved_ = 0;
  };

  // Only to look at: without a Lease, any of them may go.
  [[nodiscard]] files::Blobs blobs_of(const User& user) const;
  [[nodiscard]] StorageView usage(const User& user);
  [[nodiscard]] Result<void> collect(const User& user, Collection collection);
  // Those who have, or have had, files here.
  [[nodiscard]] std::vector<User> users() const;

 private:
  [[nodiscard]] Shelf& shelf_of(const User& user);
  [[nodiscard]] Result<void> collect(Shelf& shelf, Collection collection);
  [[nodiscard]] Instant quiet_until(const Shelf& shelf);
  void recount(Shelf& shelf);

  Home home_;
  std::int64_t quota_bytes_;
  Seconds keep_;
  std::mutex mutex_;  // Of the shelves and their leases. Never held across I/O.
  std::map<std::string, std::unique_ptr<Shelf>> shelves_;
};

// Names a user's folder, and the lane in which work for that user waits.
[[nodiscard]] std::string key_of(const User& user);

}  // namespace sheaf::site
