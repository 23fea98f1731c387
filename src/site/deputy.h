// deputy.h: a process with one user's rights, which opens that user's paths for the site, and
// gives that user's jobs to engines.
//
// The site itself never does: it may be root, and a path may lead anywhere or hang for ever.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engines/errand.h"
#include "files/logs.h"
#include "files/parcel.h"
#include "model/records.h"
#include "net/channel.h"

namespace sheaf::site {

struct Destination {
  std::string directory;
  std::optional<std::uint64_t> inode;  // As in Program.
  unsigned umask = 022;
  std::vector<std::string> private_files;
  bool is_new = false;  // Its last part is to be made, and `inode` is that of the folder above.
};
BOOST_DESCRIBE_STRUCT(Destination, (), (directory, inode, umask, private_files, is_new))

// The site's end. Its calls block, and after an error it is of no more use. Destroying it kills the
// process.
class Deputy {
 public:
  // The site's part in a transfer that an errand calls for.
  using Transfer = std::function<Result<void>(net::Channel&)>;

  // A site that is not root needs `sudo` to act for another account.
  [[nodiscard]] static Result<Deputy> start(const User& user, bool sudo);

  // Gives false if the user has no such directory on this machine.
  [[nodiscard]] Result<bool> deliver(files::Parcel parcel, const Destination& destination);
  [[nodiscard]] Result<LogSlice> read_log(const files::LogQuestion& question);

  [[nodiscard]] Result<engines::Reply> run(const engines::Errand& errand, const Transfer& transfer);

  [[nodiscard]] net::Leash leash() const { return channel_.leash(); }

 private:
  explicit Deputy(net::Channel channel) : channel_(std::move(channel)) {}

  net::Channel channel_;
};

// The other end, which is `sheafd deputy`. It serves its standard input until that closes.
[[nodiscard]] Result<void> run_deputy();

}  // namespace sheaf::site
