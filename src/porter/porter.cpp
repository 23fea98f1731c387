#include "porter/porter.h"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <stdexcept>

#include "base/json.h"
#include "base/log.h"
#include "base/size.h"
#include "porter/arrival.h"
#include "porter/departure.h"
#include "porter/disk.h"

namespace sheaf::porter {
namespace {

// The keeper, or for a peek the agent.
class Master {
 public:
  Master() { channel_.patience.reset(); }

  [[nodiscard]] Result<std::string> hear() {
    std::array<char, 16 * kKiB> block;
    std::string line;
    // It sends one line and then waits, so nothing follows the line's end.
    while (!line.ends_with('\n')) line.append(block.data(), SHEAF_TRY(channel_.read_some(block)));
    return line;
  }

  [[nodiscard]] Result<void> tell(const keeper::PorterReport& report) {
    return channel_.write_all(to_json(report) + "\n");
  }

  [[nodiscard]] Outcome run(const keeper::Step& step) {
    Result<Outcome> outcome =
        tell(step).and_then([this] { return hear(); }).and_then(from_json<Outcome>);
    if (!outcome) throw std::runtime_error("the porter has lost its keeper");
    return *std::move(outcome);
  }

 private:
  net::Channel channel_{Fd(STDIN_FILENO)};
};

Result<Digest> peek_at(const Berth& berth) {
  if (const std::optional<Outcome> outcome = berth.outcome()) return outcome->results;
  const Ticket ticket = SHEAF_TRY(berth.ticket());
  return peek({ticket.errand, SHEAF_TRY(from_json<Posting>(ticket.errand.posting)), {}}, ticket);
}

// The user is told once, however often it recurs.
void complain(const Trip& trip, const std::string& words) {
  log::warn("job {} {}", trip.job.label, words);
  const std::string told = trip.berth.path() + "/complained";
  if (!read_file(told) && write_file(told, "")) trip.berth.remark(trip.errand, words);
}

Result<keeper::PorterReport> carry_out(keeper::Errand errand, Master& master,
                                       files::Catalogues& catalogues) {
  if (errand.purpose == keeper::Purpose::peek) {
    const Result<Digest> name = peek_at({errand.folder, errand.start.tenancy.attempt});
    if (name) return keeper::Done{{.results = *name}};
    return keeper::Done{{.reason = Reason::stage_out, .message = name.error().message}};
  }
  Posting posting = SHEAF_TRY(from_json<Posting>(errand.posting));
  Trip trip(std::move(errand), std::move(posting), std::bind_front(&Master::run, &master));
  if (trip.errand.purpose == keeper::Purpose::bring_in) return bring_in(trip, catalogues);
  if (trip.errand.purpose != keeper::Purpose::save) return keeper::Done{bring_back(trip)};
  const Result<Digest> name = save(trip, [&] { std::ignore = master.tell(keeper::Packed{}); });
  if (!name) complain(trip, "keeps its last checkpoint: " + name.error().message);
  return keeper::Done{{.results = name.value_or("")}};
}

}  // namespace

Result<void> run() {
  prctl(PR_SET_NAME, "sheaf-porter");
  umask(022);  // For the job's files. The folders round them are closed.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::ignore = std::signal(signal, SIG_IGN);
  Master master;
  files::Catalogues catalogues;
  while (const Result<std::string> line = master.hear()) {
    keeper::Errand errand = SHEAF_TRY(from_json<keeper::Errand>(*line));
    const keeper::PorterReport report = SHEAF_TRY(carry_out(std::move(errand), master, catalogues));
    SHEAF_TRY(master.tell(report));
  }
  return {};
}

}  // namespace sheaf::porter
