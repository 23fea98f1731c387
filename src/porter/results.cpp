#include "porter/results.h"

#include <fcntl.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/text.h"
#include "files/beneath.h"
#include "files/check.h"
#include "model/patterns.h"

namespace sheaf::porter {

using files::joined;
using files::last_part;
using files::parent_of;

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
  files::Packer packer({.owner = trip_.uid(), .copies = copies_, .left_out = left_out});
  add_logs(packer);
  for (const Return& asked : trip_.luggage.returns) add_return(packer, asked);
  for (const WebFile& file : unsent) add(packer, file.path, files::unsent_place(trip_.job, file));
  for (const WebFile& upload : trip_.luggage.uploads) taken_.insert(upload.path);
  if (!trip_.luggage.new_files_to.empty()) add_new_files(packer, ticket.stamps);
  files::Parcel parcel = SHEAF_TRY(std::move(packer).finish());
  add_further_results(parcel.tree);
  // One such entry, a hidden file for instance, would make the site refuse them all.
  std::erase_if(parcel.tree.entries,
                [&](const Entry& entry) { return !files::may_return(trip_.job, entry); });
  return parcel;
}

void Results::add_further_results(Tree& tree) {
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
  for (const Return& asked : unmade_) {
    const bool is_pattern = last_part(asked.path).find_first_of("*?[") != std::string_view::npos;
    const std::string place =
        is_pattern ? joined(asked.destination, last_part(asked.path)) : asked.destination;
    const auto is_it = [&](const Entry& entry) {
      return fnmatch(tidy_path(place).c_str(), entry.path.c_str(),
                     FNM_PATHNAME | FNM_LEADING_DIR) == 0;
    };
    if (!missing && std::ranges::none_of(further, is_it)) missing = asked.path;
  }
  if (further.empty()) return;
  // Of files with one name, that of the earliest node counts.
  std::ranges::move(further, std::back_inserter(tree.entries));
  std::ranges::stable_sort(tree.entries, {}, &Entry::path);
  tree.entries.erase(std::ranges::unique(tree.entries, {}, &Entry::path).begin(),
                     tree.entries.end());
  std::ignore = files::drop_clashes(tree.entries);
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
  if (pattern.find_first_of("*?[") == std::string::npos) {
    found = add(packer, asked.path, asked.destination);
  } else if (const auto names = files::names_in(directory_.get(), parent_of(asked.path))) {
    for (const std::string& name : *names) {
      if (fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD) != 0) continue;
      found |= add(packer, joined(parent_of(asked.path), name), joined(asked.destination, name));
    }
  } else if (names.error().code != ErrorCode::not_found) {
    found = true;
    if (!refused) refused = names.error().message;
  }
  if (!found && asked.required) unmade_.push_back(asked);
}

void Results::add_new_files(files::Packer& packer, const std::vector<Stamp>& before) {
  for (const Stamp& stamp : stamps_in(directory_.get(), trip_.luggage.new_files_in_folders)) {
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
