#include "porter/departure.h"

#include <fmt/core.h>

#include "base/json.h"
#include "base/size.h"
#include "base/text.h"
#include "exec/tree_walk.h"
#include "exec/web.h"
#include "files/beneath.h"
#include "files/check.h"
#include "files/checkpoints.h"
#include "porter/courier.h"
#include "porter/disk.h"
#include "porter/results.h"
#include "porter/spares.h"

namespace sheaf::porter {
namespace {

// When the site refuses the whole, files up to this size are offered without the others.
constexpr std::int64_t kSmallResult = kMiB;

class Departure {
 public:
  explicit Departure(const Trip& trip)
      : trip_(trip), outcome_(trip.errand.outcome), completed_(!outcome_.reason), results_(trip) {}

  Outcome run() && {
    const keeper::Errand& errand = trip_.errand;
    if (outcome_.reason == Reason::node_fault) return std::move(outcome_);
    if (!errand.began) trip_.berth.remark(errand, "could not start: " + outcome_.message);
    if (errand.purpose == keeper::Purpose::bring_back) {
      if (const Result<void> sent = send_all(); !sent) complain(sent.error().message);
    }
    if (outcome_.results.empty()) {
      const auto sent = results_.logs().and_then([&](const auto& logs) { return send(logs); });
      if (!sent && completed_) complain(sent.error().message);
    }
    return std::move(outcome_);
  }

 private:
  Result<void> send_all() {
    const Ticket ticket = SHEAF_TRY(trip_.berth.ticket());
    std::vector<WebFile> unsent;
    for (const WebFile& file : trip_.luggage.uploads) {
      // What a failed job leaves may be half made, and a URL cannot say so.
      // A TES client expects what there is, and has the task's state to go by.
      const bool is_due = completed_ || (trip_.job.containers.is_task && is_there(file));
      if (!is_due || !upload(file)) unsent.push_back(file);
    }
    files::Parcel parcel = SHEAF_TRY(results_.all(ticket, unsent));
    if (results_.refused) complain(*results_.refused);
    if (results_.missing && completed_) complain("it did not make " + in_quotes(*results_.missing));

    if (outcome_.saved == outcome_.usage.run_time && !completed_) add_checkpoint(parcel, ticket);
    Result<void> sent = send(parcel);
    if (sent) return sent;
    const auto is_large = [&](const Entry& entry) {
      const bool is_log = entry.path == trip_.job.output || entry.path == trip_.job.error;
      return entry.size_bytes > kSmallResult && !is_log;
    };
    if (files::leave_out(parcel.tree, is_large)) std::ignore = send(parcel);
    return fail(located("its results were refused", sent.error()));
  }

  void add_checkpoint(files::Parcel& parcel, const Ticket& ticket) {
    Result<files::Parcel> saved = results_.checkpoint(ticket, outcome_.usage.run_time);
    if (!saved) return complain("its checkpoint cannot travel: " + saved.error().message);
    parcel = files::merged(std::move(parcel), *std::move(saved));
  }

  [[nodiscard]] bool is_there(const WebFile& file) const {
    const Result<Fd> directory = trip_.open_directory();
    return directory && (stamp_of(directory->get(), file.path) ||
                         files::open_folder(directory->get(), file.path));
  }

  bool upload(const WebFile& file) {
    const Result<Fd> folder = trip_.open_directory().and_then(
        [&](const Fd& directory) { return files::open_folder(directory.get(), file.path); });
    if (!folder) return upload_file(file);
    return std::ranges::all_of(stamps_in(folder->get(), Reach::everything), [&](const Stamp& it) {
      return !stamp_of(folder->get(), it.path) ||
             upload_file(
                 {files::joined(file.path, it.path), keeper::url_beneath(file.url, it.path)});
    });
  }

  bool upload_file(const WebFile& file) {
    const Result<Fd> found = trip_.open_directory().and_then(
        [&](const Fd& directory) { return files::open_regular(directory.get(), file.path); });
    if (!found) {
      const bool missing = found.error().code == ErrorCode::not_found;
      complain(missing ? "it did not make " + in_quotes(file.path) : found.error().message);
      return false;
    }
    const std::string doing = "cannot upload to " + keeper::url_in_words(file.url);
    const Result<void> sent = trip_.errand.start.orders.stop
                                  ? invalid(doing + ": it was told to stop")
                                  : trip_.run_helper(trip_.steps.upload(file), doing);
    if (sent) return true;
    complain(fmt::format("{}; the file comes back as {}", sent.error().message,
                         in_quotes(files::unsent_place(trip_.job, file))));
    return false;
  }

  Result<void> send(const files::Parcel& parcel) {
    if (parcel.tree.entries.empty()) return {};
    const bool stopped = trip_.errand.start.orders.stop;
    outcome_.results =
        SHEAF_TRY(send_results(trip_.posting, trip_.attempt, parcel,
                               stopped ? Persistence::until_reached : Persistence::until_stored));
    if (trip_.job.seat.node == 0) return {};
    return write_file(trip_.errand.folder + std::string(keeper::kFurtherResults),
                      to_json(parcel.tree));
  }

  // Only the first complaint is kept: later ones tend to follow from it.
  void complain(const std::string& message) {
    if (std::exchange(complained_, true)) return;
    if (completed_) outcome_.reason = Reason::stage_out;
    outcome_.message.append(completed_ ? "" : "; and ").append(message);
  }

  const Trip& trip_;
  Outcome outcome_;
  bool completed_;
  bool complained_ = false;
  Results results_;
};

}  // namespace

Outcome bring_back(Trip& trip) {
  std::optional<Outcome> outcome = trip.berth.outcome();
  if (!outcome) {
    outcome = Departure(trip).run();
    const Result<Ticket> ticket = trip.berth.ticket();
    trip.berth.conclude(*outcome);
    if (ticket) keep_spares(trip.berth, ticket->loans);
  }
  trip.cache.release(!trip.errand.began);
  trip.berth.clear();
  return *std::move(outcome);
}

Result<Digest> save(const Trip& trip, const std::function<void()>& packed) {
  const std::string copies = trip.berth.path() + "/checkpoint";
  remove_tree(copies);
  SHEAF_TRY(make_for(std::nullopt, copies));
  const Ticket ticket = SHEAF_TRY(trip.berth.ticket());
  Results results(trip, copies);
  const auto send = [&](const files::Parcel& parcel) -> Result<Digest> {
    packed();
    if (parcel.tree.entries.empty()) return Digest();
    return send_results(trip.posting, trip.attempt, parcel, Persistence::once);
  };
  Result<Digest> name =
      results.checkpoint(ticket, trip.errand.outcome.saved.value_or(Duration{})).and_then(send);
  remove_tree(copies);
  return name;
}

Result<Digest> peek(const Trip& trip, const Ticket& ticket) {
  const std::string copies = trip.berth.path() + "/copies-" + random_token();
  SHEAF_TRY(make_for(std::nullopt, copies));
  Results results(trip, copies);
  Result<Digest> name = results.all(ticket, {}).and_then([&](const files::Parcel& parcel) {
    return send_results(trip.posting, trip.attempt, parcel, Persistence::once);
  });
  remove_tree(copies);
  return name;
}

}  // namespace sheaf::porter
