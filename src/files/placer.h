// placer.h: puts entries in their places beneath a folder, keeping the promises of unpack.h.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "files/unpack.h"

namespace sheaf::files {

// A file that is being written under a hidden name, beside its place. Destroying it removes it.
struct Unfinished {
  Unfinished(const Entry& of, Fd in) : entry(&of), parent(std::move(in)) {}
  Unfinished(Unfinished&&) = default;
  ~Unfinished();

  const Entry* entry;
  Fd parent;
  Fd file;
  std::string name;        // Empty once there is nothing to remove.
  bool resumable = false;  // A later begin() would find it.
};

class Placer {
 public:
  Placer(int folder, const UnpackOptions& options)
      : folder_(folder),
        owner_(options.owner),
        durable_(options.durable),
        private_files_(options.private_files) {}

  // Makes a folder or a link. For a file, gives whether it has to be written; `busy` is called
  // often while it compares one that is there.
  [[nodiscard]] Result<bool> prepare(const Entry& entry, const std::function<Result<void>()>& busy);

  // With `resume`, the file may hold the beginning that an earlier one left.
  [[nodiscard]] Result<Unfinished> begin(const Entry& entry, bool resume);
  [[nodiscard]] Result<void> commit(Unfinished& draft);

  // Makes the new names durable, if that was asked for.
  [[nodiscard]] Result<void> finish();

 private:
  // Makes it if need be. The descriptor is good until the next call.
  [[nodiscard]] Result<int> reach(std::string_view path);
  [[nodiscard]] Result<void> place_link(int parent, const Entry& link);
  [[nodiscard]] bool hand_over(int parent, const char* name) const;
  void note_change(std::string_view path);

  int folder_;
  std::optional<Owner> owner_;
  bool durable_;
  std::set<std::string> private_files_;
  std::string last_path_;  // A tree is sorted, so most entries share the last one's folder.
  Fd last_;
  std::set<std::string, std::less<>> changed_;
};

}  // namespace sheaf::files
