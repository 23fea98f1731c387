#include "engines/errand.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/json.h"
#include "base/posix.h"
#include "base/size.h"
#include "base/text.h"
#include "engines/tes_steward.h"
#include "exec/tree_walk.h"
#include "files/checkpoints.h"
#include "files/transfer.h"

namespace sheaf::engines {
namespace {

constexpr std::int64_t kLargestReport = 256 * kKiB;
constexpr std::int64_t kLargestLog = 16 * kKiB;
constexpr std::size_t kLongestLastWords = 300;
constexpr std::size_t kMostFrames = 64;  // After which other folders' wait for the next look.
constexpr std::int64_t kSmallResult = kMiB;

// Others may write beside it, so one that is there already must be ours. Says whether it is new.
Result<bool> make_own_folder(const std::string& path, mode_t mode = 0700) {
  if (mkdir(path.c_str(), mode) == 0 && chmod(path.c_str(), mode) == 0) return true;
  if (errno != EEXIST) {
    return fail(ErrorCode::system, os_error("cannot make " + printable(path)).value().message);
  }
  struct stat facts{};
  if (lstat(path.c_str(), &facts) == 0 && S_ISDIR(facts.st_mode) && facts.st_uid == geteuid()) {
    return false;
  }
  return fail(ErrorCode::forbidden, printable(path) + " is somebody else's");
}

std::optional<Sighting> sighting_of(const spool::Folder& folder) {
  const Result<spool::Claimant> claimant = folder.claimant();
  if (!claimant) {
    return claimant.error().code == ErrorCode::not_found ? std::optional(Sighting{}) : std::nullopt;
  }
  Sighting sighting{true, *claimant};
  if (*claimant == spool::Claimant::keeper) {
    auto report = spool::read(folder.report(), kLargestReport).and_then(from_json<spool::Report>);
    if (!report && report.error().code == ErrorCode::system) return std::nullopt;
    if (report) sighting.report = *std::move(report);
  }
  if (!sighting.report || sighting.report->outcome.value_or(Outcome{}).reason) {
    const std::string log = spool::read(folder.log(), kLargestLog).value_or("");
    std::string_view line = split(trim(log), '\n').back();
    // Without the time and the process that Sheaf's own lines begin with.
    if (const auto at = line.find("] error: "); at != std::string::npos) line.remove_prefix(at + 9);
    sighting.last_words = line.substr(0, kLongestLastWords);
  }
  return sighting;
}

class Clerk {
 public:
  explicit Clerk(const files::Dial& dial) : dial_(dial) {}

  Result<Reply> operator()(const Prepare& errand) const {
    const spool::Folder folder(errand.folder);
    if (folder.claimant()) return Reply{};
    SHEAF_TRY(make_own_folder(errand.folder.substr(0, errand.folder.rfind('/')), 0755));
    const Invocation& invocation = errand.order.start.invocation;
    Tree inputs;
    if (invocation.luggage) {
      SHEAF_TRY(make_own_folder(errand.inputs));
      inputs = SHEAF_TRY(files::pull(dial_, invocation.luggage->inputs,
                                     files::Blobs(errand.inputs, true), {.task = invocation.task}));
    }
    if (!SHEAF_TRY(make_own_folder(folder.path()))) return Reply{};
    const Result<void> written =
        replace_file(folder.steering(), to_json(spool::Steering{errand.order.start.orders}))
            .and_then([&] {
              return errand.service ? prepare_task(folder, errand.order, inputs, *errand.service)
                                    : Result<void>();
            })
            .and_then([&] { return replace_file(folder.order(), to_json(errand.order)); });
    if (!written) remove_tree(folder.path());
    return written.map([] { return Reply{.done = true}; });
  }

  Result<Reply> operator()(const Look& errand) const {
    const auto began = std::chrono::steady_clock::now();
    Reply reply;
    std::size_t frames = 0;
    for (std::size_t at = 0; at < errand.folders.size(); ++at) {
      const spool::Folder folder(errand.folders[at]);
      std::optional<Sighting>& sighting = reply.sightings.emplace_back(sighting_of(folder));
      if (!sighting || at >= errand.calls_read.size()) continue;
      sighting->calls_read = errand.calls_read[at];
      if (sighting->claimant != spool::Claimant::keeper || frames >= kMostFrames) continue;
      sighting->calls = spool::read_frames(folder.calls(), sighting->calls_read);
      frames += sighting->calls.size();
    }
    reply.cost = std::chrono::floor<Duration>(std::chrono::steady_clock::now() - began);
    return reply;
  }

  Result<Reply> operator()(const Answer& errand) const {
    spool::append_frames(spool::Folder(errand.folder).answers(), errand.frames);
    return Reply{.done = true};
  }

  Result<Reply> operator()(const Follow& errand) const {
    RealCommands commands(own_environment(), errand.timeout);
    TesClient client(commands, errand.service);
    SHEAF_TRY(follow_task(spool::Folder(errand.folder), client, errand.task, errand.has_ended));
    return Reply{.done = true};
  }

  Result<Reply> operator()(const Claim& errand) const {
    const spool::Folder folder(errand.folder);
    if (errand.task) {
      RealCommands commands(own_environment(), errand.task->timeout);
      TesClient client(commands, errand.task->service);
      SHEAF_TRY(withdraw_task(folder, client, errand.task->task));
    }
    const Result<bool> won = folder.claim(spool::Claimant::site);
    const Result<spool::Claimant> holder = folder.claimant();
    if (!holder && holder.error().code == ErrorCode::not_found)
      return Reply{.done = !errand.was_submitted};
    if (SHEAF_TRY(holder) == spool::Claimant::nobody) SHEAF_TRY(won);
    return Reply{.done = holder == spool::Claimant::site};
  }

  Result<Reply> operator()(const Steer& errand) const {
    SHEAF_TRY(replace_file(spool::Folder(errand.folder).steering(), to_json(errand.steering)));
    return Reply{.done = true};
  }

  Result<Reply> operator()(const Collect& errand) const {
    const files::Blobs blobs(spool::Folder(errand.folder).results(), false);
    Tree tree = SHEAF_TRY(blobs.tree(errand.results));
    if (errand.only_small) {
      files::leave_out(tree, [](const Entry& it) { return it.size_bytes > kSmallResult; });
    }
    net::Channel channel = SHEAF_TRY(dial_());
    SHEAF_TRY(files::push(channel, blobs.parcel(std::move(tree))));
    return Reply{.done = true};
  }

  Result<Reply> operator()(const Discard& errand) const {
    for (const std::string& path : errand.folders) {
      const spool::Folder folder(path);
      // A keeper that comes late must not find the claim gone and the order still there.
      if (unlink(folder.order().c_str()) == 0 || errno == ENOENT) remove_tree(path);
    }
    return Reply{.done = true};
  }

  Result<Reply> operator()(const Command& errand) const {
    RealCommands commands(own_environment(), errand.timeout);
    const std::unique_ptr<Engine> engine = make_engine(errand.kind, commands, errand.service);
    if (errand.verb == Verb::reserve)
      return Reply{.done = true, .id = SHEAF_TRY(engine->reserve(errand.reservation))};
    if (errand.verb != Verb::submit) {
      SHEAF_TRY(errand.verb == Verb::cancel    ? engine->cancel(errand.job)
                : errand.verb == Verb::release ? engine->release(errand.reservation.name)
                : errand.verb == Verb::suspend ? engine->suspend(errand.job)
                                               : engine->resume(errand.job));
      return Reply{.done = true};
    }
    if (errand.start_by) {
      const std::optional<Instant> estimate = SHEAF_TRY(engine->estimate(errand.ticket));
      if (estimate > errand.start_by) return Reply{.estimate = estimate};
    }
    return Reply{.done = true, .id = SHEAF_TRY(engine->submit(errand.ticket))};
  }

 private:
  const files::Dial& dial_;
};

}  // namespace

Result<Reply> carry_out(const Errand& errand, const std::function<Result<net::Channel>()>& dial) {
  return std::visit(Clerk(dial), errand);
}

}  // namespace sheaf::engines
