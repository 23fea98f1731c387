#include "porter/results.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "files/beneath.h"
#include "files/check.h"
#include "model/checkpoint.h"
#include "model/patterns.h"
#include "porter/disk.h"
#include "porter/named_results.h"

namespace sheaf::porter {

using files::joined;
using files::last_part;
using files::parent_of;

namespace {

bool is_pattern(std::string_view path) { return has_wildcards(last_part(path)); }

// Other nodes' results, whose files the site has already.
void add_further(Tree& tree, std::vector<Entry> further) {
  if (further.empty()) return;
  // Of files with one name, that of the earliest node counts.
  std::ranges::move(further, std::back_inserter(tree.entries));
  std::ranges::stable_sort(tree.entries, {}, &Entry::path);
  tree.entries.erase(std::ranges::unique(tree.entries, {}, &Entry::path).begin(),
                     tree.entries.end());
  std::ignore = files::drop_clashes(tree.entries);
}

}  // namespace

Results::Results(const Trip& trip, std::string copies)
    : trip_(trip),
      copies_(std::move(copies)),
      berth_(open(trip.berth.path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)),
      directory_(trip.open_directory().value_or(Fd())),
      filled_{trip.job.output, trip.job.error} {}

Result<files::Parcel> Results::logs() {
  files::Packer packer({.copies = copies_});
  add_logs(packer);
  return std::move(packer).finish();
}

Result<files::Parcel> Results::all(const Ticket& ticket, const std::vector<WebFile>& unsent) {
  const auto left_out = [this](const Error& error) {
    if (!refused) refused = error.message;
  };
  const auto is_untouched_input = [&](const std::string& path) {
    if (!returns_among_others(trip_.job, path)) return false;
    const std::optional<Stamp> stamp = stamp_of(directory_.get(), path);
    return stamp && std::ranges::binary_search(ticket.stamps, *stamp);
  };
  files::Packer packer(
      {.owner = trip_.uid(), .copies = copies_, .left_out = left_out, .stays = is_untouched_input});
  add_logs(packer);
  for (const Return& asked : trip_.luggage.returns) add_return(packer, asked);
  for (const WebFile& file : unsent) add(packer, file.path, files::unsent_place(trip_.job, file));
  for (const WebFile& upload : trip_.luggage.uploads) taken_.insert(upload.path);
  if (!trip_.luggage.new_files_to.empty()) add_new_files(packer, ticket.stamps);
  files::Parcel parcel = SHEAF_TRY(std::move(packer).finish());
  std::vector<Entry> further = further_results();
  note_missing(further);
  add_further(parcel.tree, std::move(further));
  // One such entry, a hidden file for instance, would make the site refuse them all.
  std::erase_if(parcel.tree.entries,
                [&](const Entry& entry) { return !files::may_return(trip_.job, entry); });
  return parcel;
}

Result<std::vector<std::string>> Results::matches_of(const std::string& pattern) const {
  const std::string last(last_part(pattern));
  auto names = files::names_in(directory_.get(), parent_of(pattern));
  if (!names && names.error().code == ErrorCode::not_found) return std::vector<std::string>();
  std::vector<std::string> paths;
  for (const std::string& name : SHEAF_TRY(std::move(names))) {
    if (name == last || fnmatch(last.c_str(), name.c_str(), FNM_PERIOD) == 0)
      paths.push_back(joined(parent_of(pattern), name));
  }
  return paths;
}

// All but a link that leads out of the directory, as one to a virtual environment's python does.
bool Results::can_travel(const std::string& path) const {
  std::error_code no_link;
  const std::string target =
      std::filesystem::read_symlink(trip_.berth.directory() + "/" + path, no_link);
  return no_link || files::check_entry({.path = path, .kind = EntryKind::link, .target = target});
}

Result<files::Parcel> Results::checkpoint(const Ticket& ticket, Duration run_time) {
  const Luggage& luggage = trip_.luggage;
  std::set<std::string> paths;
  const auto take = [&](const std::string& pattern) {
    return matches_of(pattern).map([&](const auto& all) { paths.insert(all.begin(), all.end()); });
  };
  for (const std::string& pattern : luggage.checkpoint_files) SHEAF_TRY(take(pattern));
  if (paths.empty() && !luggage.checkpoint_files.empty()) return files::Parcel{};
  // Its results so far would otherwise be lost with this node.
  for (const Return& asked : luggage.returns) SHEAF_TRY(take(asked.path));
  for (const WebFile& upload : luggage.uploads) SHEAF_TRY(take(upload.path));
  const bool takes_all = luggage.checkpoint_files.empty();
  if (takes_all || !luggage.new_files_to.empty()) {
    for (const Stamp& stamp :
         stamps_in(directory_.get(), takes_all ? Reach::everything : reach_of_new_files(luggage))) {
      if (!std::ranges::binary_search(ticket.stamps, stamp) && can_travel(stamp.path))
        paths.insert(stamp.path);
    }
  }
  const bool needs_image = trip_.errand.start.limits.is_cradled();
  if (needs_image ? !paths.contains(std::string(checkpoint::kImageMark)) : paths.empty())
    return files::Parcel{};

  files::Packer packer({.owner = trip_.uid(), .copies = copies_});
  for (const std::string& path : paths) {
    const auto added = packer.add(directory_.get(), path, std::string(checkpoint::kFiles) + path);
    if (!added && added.error().code != ErrorCode::not_found) return fail(added.error());
  }
  const std::string time_file = trip_.berth.path() + "/run-time";
  SHEAF_TRY(write_file(time_file, std::to_string(run_time.count())));
  if (const auto& owner = trip_.owner)
    std::ignore = lchown(time_file.c_str(), owner->uid, owner->gid);
  for (const auto& [source, place] : {std::pair(time_file, checkpoint::kRunTime),
                                      {trip_.berth.log(false), checkpoint::kOutput},
                                      {trip_.berth.log(true), checkpoint::kError}}) {
    const auto added = packer.add(berth_.get(), std::string(last_part(source)), std::string(place));
    if (!added && added.error().code != ErrorCode::not_found) return fail(added.error());
  }
  files::Parcel parcel = SHEAF_TRY(std::move(packer).finish());
  // A link that stays inside the checkpoint may still lead out of the job's directory.
  for (Entry entry : parcel.tree.entries) {
    if (entry.kind != EntryKind::link) continue;
    entry.path.erase(0, checkpoint::kFiles.size());
    SHEAF_TRY(files::check_entry(entry));
  }
  return parcel;
}

std::vector<Entry> Results::further_results() const {
  const bool has_any = trip_.job.seat.nodes > 1 && trip_.job.seat.node == 0 && copies_.empty();
  const std::string lines =
      has_any ? read_file(trip_.errand.folder + std::string(keeper::kFurtherResults)).value_or("")
              : "";
  std::vector<Entry> further;
  for (const std::string_view line : split(lines, '\n')) {
    if (!line.empty())
      std::ranges::move(files::parse_tree(line).value_or(Tree{}).entries,
                        std::back_inserter(further));
  }
  return further;
}

void Results::note_missing(const std::vector<Entry>& further) {
  for (const Return& asked : unmade_) {
    const std::string place = is_pattern(asked.path)
                                  ? joined(asked.destination, last_part(asked.path))
                                  : asked.destination;
    const auto is_it = [&](const Entry& entry) {
      return fnmatch(tidy_path(place).c_str(), entry.path.c_str(),
                     FNM_PATHNAME | FNM_LEADING_DIR) == 0;
    };
    if (!missing && std::ranges::none_of(further, is_it)) missing = asked.path;
  }
}

// A log that was never made, or that goes to /dev/null, is passed over.
void Results::add_logs(files::Packer& packer) const {
  for (const bool errors : {false, true}) {
    const std::string& destination = errors ? trip_.job.error : trip_.job.output;
    if (!files::check_path(destination)) continue;
    std::ignore =
        packer.add(berth_.get(), std::string(last_part(trip_.berth.log(errors))), destination);
  }
}

void Results::add_return(files::Packer& packer, const Return& asked) {
  const std::string pattern(last_part(asked.path));
  bool found = false;
  if (!is_pattern(asked.path)) {
    found = add(packer, asked.path, asked.destination);
  } else if (const auto names = files::names_in(directory_.get(), parent_of(asked.path))) {
    for (const std::string& name : *names) {
      if (name != pattern && fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD) != 0) continue;
      found |= add(packer, joined(parent_of(asked.path), name), joined(asked.destination, name));
    }
  } else if (names.error().code != ErrorCode::not_found) {
    found = true;
    if (!refused) refused = names.error().message;
  }
  if (!found && asked.required) unmade_.push_back(asked);
}

void Results::add_new_files(files::Packer& packer, const std::vector<Stamp>& before) {
  for (const Stamp& stamp : stamps_in(directory_.get(), reach_of_new_files(trip_.luggage))) {
    const std::string destination = joined(trip_.luggage.new_files_to, stamp.path);
    if (taken_.contains(stamp.path) || filled_.contains(destination) ||
        std::ranges::binary_search(before, stamp)) {
      continue;
    }
    add(packer, stamp.path, destination);
  }
}

// Gives whether the source is there.
bool Results::add(files::Packer& packer, const std::string& source,
                  const std::string& destination) {
  // A job may name its own log as a result.
  if (destination == trip_.job.output || destination == trip_.job.error) return true;
  const Result<void> added = packer.add(directory_.get(), source, destination);
  if (!added && added.error().code == ErrorCode::not_found) return false;
  if (!added && !refused) refused = added.error().message;
  taken_.insert(source);
  filled_.insert(destination);
  return true;
}

}  // namespace sheaf::porter
