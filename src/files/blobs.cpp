#include "files/blobs.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <cstdio>

#include "base/sha256.h"
#include "base/text.h"
#include "files/beneath.h"
#include "files/check.h"

namespace sheaf::files {
namespace {

std::optional<Blobs::Item> look_at(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return Blobs::Item{.size_bytes = status.st_size, .used = write_time_of(status)};
}

Result<void> sync_folder(const std::string& path) {
  const Fd folder = SHEAF_TRY(open_file(path, O_RDONLY | O_DIRECTORY));
  if (fsync(folder.get()) != 0) return os_error("cannot write " + printable(path));
  return {};
}

}  // namespace

// Digests come from other machines, so nothing else may become part of a path.
std::string Blobs::path_of(const Digest& digest, bool partial) const {
  return fmt::format("{}/{}{}", folder_, partial ? "partial/" : "",
                     is_digest(digest) ? digest : "nothing");
}

std::optional<std::int64_t> Blobs::size_of(const Digest& digest) const {
  const auto item = look_at(path_of(digest));
  return item ? std::optional(item->size_bytes) : std::nullopt;
}

std::int64_t Blobs::partial_size(const Digest& digest) const {
  return look_at(path_of(digest, true)).value_or(Item{}).size_bytes;
}

Result<Fd> Blobs::open(const Digest& digest) const {
  Fd file(::open(path_of(digest).c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return os_error("cannot open the stored file " + in_quotes(digest.substr(0, 12)));
  return file;
}

Result<std::string> Blobs::manifest(const Digest& digest) const {
  const Fd file = SHEAF_TRY(open(digest));
  std::string manifest = SHEAF_TRY(read_all(file.get(), "the list of files", kLargestManifest));
  if (sha256_hex(manifest) != digest) {
    return fail(ErrorCode::not_found, "the stored list of files is damaged");
  }
  return manifest;
}

Result<Tree> Blobs::tree(const Digest& digest) const {
  return parse_tree(SHEAF_TRY(manifest(digest)));
}

Parcel Blobs::parcel(Tree tree) const {
  return {std::move(tree),
          [blobs = *this](const Entry& entry) { return blobs.open(entry.sha256); }};
}

Result<Digest> Blobs::put(std::string_view bytes) const {
  Digest digest = sha256_hex(bytes);
  if (touch(digest) && size_of(digest) == std::ssize(bytes)) return digest;
  // Under a name of its own, it need not wait for a claim.
  const Digest draft = sha256_hex(random_token());
  const Partial partial = SHEAF_TRY(open_partial(draft));
  Result<void> done = write_all(partial.file.get(), bytes, folder_);
  if (done && ((durable_ && fdatasync(partial.file.get()) != 0) ||
               rename(path_of(draft, true).c_str(), path_of(digest).c_str()) != 0)) {
    done = os_error("cannot write " + printable(folder_));
  }
  if (!done) {
    discard_partial(draft);
    return fail(done.error());
  }
  if (durable_) SHEAF_TRY(sync_folder(folder_));
  return digest;
}

// Looking afterwards shows a removal that missed the new time.
bool Blobs::touch(const Digest& digest) const {
  const std::string path = path_of(digest);
  return utimensat(AT_FDCWD, path.c_str(), nullptr, 0) == 0 && access(path.c_str(), F_OK) == 0;
}

std::vector<Blobs::Item> Blobs::list() const {
  std::vector<Item> items;
  const Fd folder(::open(folder_.c_str(), O_PATH | O_CLOEXEC));
  if (!folder) return items;
  for (const bool partial : {true, false}) {
    auto names = names_in(folder.get(), partial ? "partial" : ".");
    if (!names) continue;
    for (std::string& name : *names) {
      const auto item = look_at(path_of(name, partial));
      if (item) items.push_back({std::move(name), item->size_bytes, item->used, partial});
    }
  }
  return items;
}

bool Blobs::remove(const Item& item) const {
  const auto held = claims();
  if (!held || !held->try_claim(item.digest)) return false;
  const auto is_unused = [&](const std::string& path) {
    return look_at(path).value_or(item).used <= item.used;
  };
  const std::string path = path_of(item.digest, item.partial);
  const std::string aside = path_of(item.digest, true);
  if (!is_unused(path)) return false;
  // Out of reach of touch(), its time is final. A disk too full for that still gets its room back.
  if (rename(path.c_str(), aside.c_str()) != 0) return unlink(path.c_str()) == 0;
  if (is_unused(aside)) return unlink(aside.c_str()) == 0;
  return rename(aside.c_str(), path.c_str()) != 0;
}

// A claim is a lock on one byte of an empty file, so no lock files pile up.
bool Blobs::Claims::try_claim(const Digest& digest) const {
  flock range{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1};
  const std::string_view start = std::string_view(digest).substr(0, 15);
  std::from_chars(start.begin(), start.end(), range.l_start, 16);
  return fcntl(locks_.get(), F_OFD_SETLK, &range) == 0;
}

void Blobs::Claims::release_all() const {
  flock all{.l_type = F_UNLCK, .l_whence = SEEK_SET};
  fcntl(locks_.get(), F_OFD_SETLK, &all);
}

Result<Blobs::Claims> Blobs::claims() const {
  const std::string path = folder_ + "/partial/claims";
  auto locks = open_file(path, O_RDWR);
  if (!locks) {
    SHEAF_TRY(make_folder(folder_, 0700));
    SHEAF_TRY(make_folder(folder_ + "/partial", 0700));
    if (durable_) SHEAF_TRY(sync_folder(folder_ + "/.."));
    locks = open_file(path, O_RDWR | O_CREAT);
  }
  Claims held(SHEAF_TRY(std::move(locks)));
  // Where locks do not work at all, every blob would seem to be somebody else's for ever.
  flock probe{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (fcntl(held.locks_.get(), F_OFD_GETLK, &probe) != 0) {
    return os_error("cannot lock files in " + printable(folder_));
  }
  return held;
}

Result<Blobs::Partial> Blobs::open_partial(const Digest& digest) const {
  const auto attempt = [&] { return open_file(path_of(digest, true), O_RDWR | O_CREAT); };
  auto file = attempt();
  if (!file && claims()) file = attempt();  // That makes the folders.
  Fd opened = SHEAF_TRY(std::move(file));
  return Partial{digest, std::move(opened)};
}

Result<void> Blobs::keep(std::span<const Partial> whole) const {
  const std::string doing = "cannot write " + printable(folder_);
  for (const Partial& partial : whole) {
    if (durable_ && fdatasync(partial.file.get()) != 0) return os_error(doing);
  }
  for (const Partial& partial : whole) {
    futimens(partial.file.get(), nullptr);
    if (rename(path_of(partial.digest, true).c_str(), path_of(partial.digest).c_str()) != 0) {
      return os_error(doing);
    }
  }
  return durable_ ? sync_folder(folder_) : Result<void>();
}

void Blobs::discard(const Digest& damaged) const { unlink(path_of(damaged).c_str()); }
void Blobs::discard_partial(const Digest& digest) const { unlink(path_of(digest, true).c_str()); }

}  // namespace sheaf::files
