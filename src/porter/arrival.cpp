#include "porter/arrival.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/sha256.h"
#include "base/size.h"
#include "base/text.h"
#include "exec/web.h"
#include "files/beneath.h"
#include "files/check.h"
#include "files/pack.h"
#include "model/checkpoint.h"
#include "model/patterns.h"
#include "porter/courier.h"
#include "porter/disk.h"
#include "porter/environments.h"
#include "porter/keepsake.h"
#include "porter/named_results.h"
#include "porter/spares.h"

namespace sheaf::porter {
namespace {

constexpr std::string_view kOutputFolder = "output";

// A product's name, from all that goes into it.
class Key {
 public:
  void add(const std::vector<std::string>& words) {
    for (const std::string& word : words) hash_.add(fmt::format("{}:{}", word.size(), word));
    hash_.add(";");
  }
  [[nodiscard]] std::string hex() { return hash_.hex(); }

 private:
  Sha256 hash_;
};

class Arrival {
 public:
  Arrival(Trip& trip, files::Catalogues& catalogues)
      : trip_(trip), catalogues_(catalogues), luggage_(trip.luggage) {}

  Result<void> run() {
    SHEAF_TRY(trip_.berth.make(trip_.errand.account));
    directory_ = SHEAF_TRY(trip_.open_directory());
    SHEAF_TRY(make_folder(trip_.posting.cache, 0711));
    SHEAF_TRY(trip_.cache.open());
    SHEAF_TRY(take_inputs());
    if (luggage_.build.empty()) {
      SHEAF_TRY(furnish(trip_.cache.blobs().parcel(shared_)));
    } else {
      SHEAF_TRY(furnish_built());
    }

    if (luggage_.checkpoints || has_inputs_among_results()) {
      ticket_.stamps = stamps_in(directory_.get(), Reach::everything);
    } else if (!luggage_.new_files_to.empty()) {
      ticket_.stamps = stamps_in(directory_.get(), reach_of_new_files(luggage_));
    }
    for (const Stamp& stamp : ticket_.stamps) let_age(stamp);
    // Only now, since what earlier attempts have made is among this one's results.
    SHEAF_TRY(restore());
    SHEAF_TRY(trip_.cache.keep_only(environments_));
    ticket_.errand = trip_.errand;
    return trip_.berth.leave(ticket_);
  }

  [[nodiscard]] Reason reason_for(const Error& error) const {
    if (error.code == ErrorCode::system) return Reason::node_fault;
    return build_failed_ ? Reason::build_failed : Reason::stage_in;
  }

 private:
  Result<void> take_inputs() {
    Tree inputs = SHEAF_TRY(fetch_inputs(trip_, catalogues_));
    for (const std::string& image : trip_.job.containers.images) {
      const auto file = std::ranges::find(inputs.entries, image, &Entry::path);
      const bool is_input = file != inputs.entries.end() && file->kind == EntryKind::file;
      if (!is_input && !is_url(image))
        return invalid(in_quotes(image) + " is not among its inputs");
      environments_.push_back(SHEAF_TRY(provide_image(trip_, image, is_input ? &*file : nullptr)));
      if (is_input) inputs.entries.erase(file);
    }
    for (Entry& entry : inputs.entries) {
      if (entry.path == luggage_.conda && entry.kind == EntryKind::file) {
        environments_.push_back(SHEAF_TRY(provide_environment(trip_, entry)));
      } else if (luggage_.checkpoints && checkpoint::holds(entry)) {
        saved_.entries.push_back(std::move(entry));
      } else {
        (entry.tasks ? own_ : shared_).entries.push_back(std::move(entry));
      }
    }
    if (luggage_.conda.empty() || !environments_.empty()) return {};
    return invalid(in_quotes(luggage_.conda) + " is not among its inputs");
  }

  [[nodiscard]] bool has_inputs_among_results() const {
    const auto returns = [this](const Entry& entry) {
      return returns_among_others(trip_.job, entry.path);
    };
    return std::ranges::any_of(shared_.entries, returns) ||
           std::ranges::any_of(own_.entries, returns);
  }

  Result<void> restore() {
    if (saved_.entries.empty()) return {};
    Tree made;
    Tree logs;
    for (Entry entry : saved_.entries) {
      if (entry.path.starts_with(checkpoint::kFiles)) {
        entry.path.erase(0, checkpoint::kFiles.size());
        made.entries.push_back(std::move(entry));
      } else if (entry.kind == EntryKind::file && trip_.job.seat.node == 0 &&
                 (entry.path == checkpoint::kOutput || entry.path == checkpoint::kError)) {
        entry.path = files::last_part(trip_.berth.log(entry.path == checkpoint::kError));
        logs.entries.push_back(std::move(entry));
      }
    }
    const files::Blobs& blobs = trip_.cache.blobs();
    SHEAF_TRY(
        files::unpack(blobs.parcel(std::move(made)), directory_.get(), {.owner = trip_.owner}));
    const Fd berth = SHEAF_TRY(open_file(trip_.berth.path(), O_PATH | O_DIRECTORY));
    files::UnpackOptions options{.owner = trip_.owner};
    for (const Entry& log : logs.entries) options.private_files.insert(log.path);
    return files::unpack(blobs.parcel(std::move(logs)), berth.get(), options);
  }

  // Puts in the directory what all tasks share, and then what is this one's own.
  Result<void> furnish(files::Parcel parcel) {
    std::vector<Entry>& entries = parcel.tree.entries;
    entries.insert(entries.begin(), own_.entries.begin(), own_.entries.end());
    if (luggage_.job_directory) {
      entries.push_back({.path = std::string(kOutputFolder), .kind = EntryKind::folder});
    }
    std::ranges::stable_sort(entries, {}, &Entry::path);
    entries.erase(std::ranges::unique(entries, {}, &Entry::path).begin(), entries.end());

    std::int64_t bytes = 0;
    for (const Entry& entry : entries) bytes += entry.size_bytes;
    auto loans = fill(trip_.berth, directory_.get(), std::move(parcel), trip_.owner);
    if (!loans) return fail(judged(loans.error(), bytes));
    ticket_.loans = *std::move(loans);
    for (const WebFile& file : luggage_.downloads) SHEAF_TRY(download(file));
    return {};
  }

  // A job that would overflow the disk even if it were empty must not be handed back for ever.
  [[nodiscard]] Error judged(Error error, std::int64_t bytes) const {
    if (error.code != ErrorCode::system) return error;
    const Disk disk(trip_.berth.directory());
    const std::int64_t needed = disk.device == Disk(trip_.posting.cache).device ? 2 * bytes : bytes;
    if (needed < disk.size) return error;
    return {.message = fmt::format("its inputs need {} of the node's disk, which holds only {}",
                                   bytes_in_words(needed), bytes_in_words(disk.size))};
  }

  // What is at a URL may change, so it is shared only among the tasks of one job.
  Result<void> download(const WebFile& file) {
    SHEAF_TRY(files::check_path(file.path));
    const auto run_curl = [&] {
      return trip_.run_helper(trip_.steps.download(file),
                              "cannot download " + keeper::url_in_words(file.url));
    };
    if (trip_.job.label == job_id()) return run_curl();

    Key key;
    key.add({"download", job_id(), file.url, file.path});
    const std::string name = key.hex();
    Product product = SHEAF_TRY(trip_.cache.product(name));
    if (product.ready()) {
      return files::unpack(SHEAF_TRY(recall(trip_.cache, product)), directory_.get(),
                           {.owner = trip_.owner});
    }
    SHEAF_TRY(run_curl());
    if (const auto made = pack(file.path))
      std::ignore = keep(trip_.cache, product, name, *made, {});
    return {};
  }

  Result<void> furnish_built() {
    const std::string name = build_key();
    Product product = SHEAF_TRY(trip_.cache.product(name));
    if (product.ready()) return furnish(SHEAF_TRY(recall(trip_.cache, product)));

    SHEAF_TRY(furnish(trip_.cache.blobs().parcel(shared_)));
    const Outcome built = trip_.run(trip_.steps.build(luggage_.build));
    if (built.reason == Reason::node_fault) return fail(ErrorCode::system, built.message);
    build_failed_ = built.reason.has_value();
    if (build_failed_) return invalid("its build step failed: " + built.message);

    const Result<void> kept = pack(".").and_then([&](files::Parcel made) {
      std::set<std::string_view> not_shared;
      for (const Entry& entry : own_.entries) not_shared.insert(entry.path);
      for (const WebFile& file : luggage_.downloads) not_shared.insert(file.path);
      std::erase_if(made.tree.entries,
                    [&](const Entry& it) { return not_shared.contains(it.path); });
      return keep(trip_.cache, product, name, made, shared_);
    });
    if (!kept) {
      trip_.berth.remark(trip_.errand, "cannot share what it built: " + kept.error().message);
    }
    return {};
  }

  [[nodiscard]] std::string build_key() const {
    Key key;
    key.add({"build", join(environments_, " "), luggage_.downloads.empty() ? "" : job_id(),
             luggage_.job_directory ? "directory" : "",
             trip_.steps.sandbox().has_own_root() ? "/" : ""});
    key.add(luggage_.build);
    key.add(trip_.posting.environment);
    for (const Software& software : trip_.steps.software()) {
      key.add({software.name, software.setup});
      key.add(software.mounts);
    }
    for (const Entry& entry : shared_.entries) {
      key.add({entry.path, entry.sha256, entry.target, entry.executable ? "x" : ""});
    }
    return key.hex();
  }

  [[nodiscard]] Result<files::Parcel> pack(const std::string& path) const {
    files::Packer packer({.owner = trip_.uid()});
    SHEAF_TRY(packer.add(directory_.get(), path, path));
    return std::move(packer).finish();
  }

  [[nodiscard]] std::string job_id() const {
    return std::to_string(raw(trip_.errand.start.tenancy.job));
  }

  Trip& trip_;
  files::Catalogues& catalogues_;
  const Luggage& luggage_;
  Fd directory_;
  Tree shared_;
  Tree own_;
  Tree saved_;                             // Its checkpoint.
  std::vector<std::string> environments_;  // Their names in the cache.
  Ticket ticket_;
  bool build_failed_ = false;
};

}  // namespace

keeper::PorterReport bring_in(Trip& trip, files::Catalogues& catalogues) {
  Arrival arrival(trip, catalogues);
  const Result<void> arrived = arrival.run();
  if (arrived) return keeper::Ready{trip.steps.program()};
  return keeper::Done{
      {.reason = arrival.reason_for(arrived.error()), .message = arrived.error().message}};
}

}  // namespace sheaf::porter
