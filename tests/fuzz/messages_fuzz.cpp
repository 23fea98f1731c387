// JSON from clients, agents, peers, keepers, spools and TES, and the checks that follow its
// decoding. The first letter says which kind it is.

#include <algorithm>
#include <array>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <random>

#include "base/json.h"
#include "exec/keeper/allocation.h"
#include "formats/invocation.h"
#include "formats/tes_job.h"
#include "fuzz.h"
#include "json_parts.h"
#include "model/control.h"
#include "model/peer_link.h"
#include "model/reservation_views.h"
#include "model/sealing.h"
#include "model/workflow.h"

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t most);

namespace sheaf {
namespace {

namespace json = boost::json;

void use(const Submission& job) {
  if (!accepted(check(job))) return;
  std::ignore = closed(job);
  if (job.terms.request.cpus() > 1000) return;
  std::ignore = make_invocation(
      job.terms, job.program,
      {.request = job.terms.request, .row = job.rows.empty() ? SweepRow() : job.rows.front()});
}

void use(const Workflow& workflow) { accepted(ordered(workflow)); }
void use(const ReservationRequest& request) { accepted(check(request, kNow)); }

void use(const ControlOptions& options) {
  const Terms terms{.name = "job",
                    .request = {.time = Seconds{60}, .benchmark = Benchmark{"a", 1, Seconds{60}}}};
  accepted(amended(terms, options.amendment));
}

void use(const peer::Message& message) {
  if (const auto* offer = std::get_if<peer::Offer>(&message)) accepted(check(offer->card.terms));
}

void use(const spool::Order& order) {
  const std::vector<std::string> environment{"SLURM_JOB_NODELIST=c[1-2]", "LSB_MCPU_HOSTS=c1 4"};
  accepted(keeper::fitted(order, keeper::nodes_in(order.allocation, environment), environment));
}

// The fault simulation garbles what nodes and peers tell a core.
template <class Message>
void use(const Message& /*message*/) {}

// These give the document with all of its keys, or nothing if it is refused.
template <class T>
std::string read(std::string_view text) {
  const Result<T> value = from_json<T>(text);
  if (!accepted(value)) return "";
  std::string whole = to_json(*value);
  certain(from_json<T>(whole));
  use(*value);
  return whole;
}

std::string read_task(std::string_view text) {
  accepted(tes::read_foreign<tes::Page>(text));
  const Result<tes::Task> task = tes::read_foreign<tes::Task>(text);
  if (!accepted(task)) return "";
  for (const tes::Log& log : task->logs) certain(tes::read<tes::Log>(tes::abridged(log)));
  if (const Result<Submission> job = job_for(*task, {}); accepted(job)) use(*job);
  std::string whole = tes::text_of(*task);
  certain(tes::read<tes::Task>(whole));
  return whole;
}

std::string read_any(std::string_view input) {
  const std::string_view text = input.substr(1);
  switch (input.front()) {
    case 'S':
      return read<Submission>(text);
    case 'W':
      return read<Workflow>(text);
    case 'R':
      return read<ReservationRequest>(text);
    case 'C':
      return read<ControlOptions>(text);
    case 'N':
      return read<link::ToSite>(text);
    case 'A':
      return read<link::ToAgent>(text);
    case 'K':
      return read<keeper::Command>(text);
    case 'U':
      return read<keeper::Status>(text);
    case 'O':
      return read<spool::Order>(text);
    case 'E':
      return read<spool::Report>(text);
    case 'P':
      accepted(peer::message_in(text));
      return read<peer::Message>(text);
    default:
      return read_task(text);
  }
}

void mutate(json::value& value, std::minstd_rand& random) {
  static const json::array kOddities =
      json::parse(R"([null, {}, "", "a", "1-9:2", "{a}", true, false, 0, 1, -1, 2, 0.5,
      1e300, 1000000, 2147483647, 9223372036854775807, -9223372036854775807,
      "2027-02-01T00:00:00Z", "9999-12-31T23:59:59Z"])")
          .as_array();
  const json::value& oddity = kOddities[random() % kOddities.size()];
  if (json::array* items = value.if_array()) {
    items->push_back(json::value(items->empty() || random() % 2 == 0 ? oddity : items->back()));
  } else if (value.is_string() && random() % 4 != 0) {
    std::string text(value.get_string());
    const std::size_t size = text.size();
    text.resize(size + 32);
    value = std::string_view(text.data(), LLVMFuzzerMutate(text.data(), size, text.size()));
  } else {
    value = oddity;
  }
}

}  // namespace

void fuzz(std::string_view input) {
  if (!input.empty()) read_any(input);
}

}  // namespace sheaf

// Most changes to bytes only break the syntax, so this mostly changes one value instead.
extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t most,
                                               unsigned seed) {
  using namespace sheaf;
  std::minstd_rand random(seed);
  if (size < 2 || random() % 4 == 0) return LLVMFuzzerMutate(data, size, most);
  json::error_code error;
  json::value tree = json::parse(
      random() % 2 == 0 ? read_any({data, size}) : std::string(data + 1, size - 1), error);
  if (error) return LLVMFuzzerMutate(data, size, most);
  std::vector<json::value*> all;
  collect(tree, all);
  mutate(*all[random() % all.size()], random);
  const std::string text = json::serialize(tree).substr(0, most - 1);
  std::ranges::copy(text, data + 1);
  return text.size() + 1;
}
