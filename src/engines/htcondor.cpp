// HTCondor, through condor_submit, condor_q, condor_status, condor_history and their kin.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <boost/json/parse.hpp>
#include <map>

#include "base/size.h"
#include "base/text.h"
#include "classad/expr.h"
#include "engines/adapters.h"
#include "model/limits.h"

namespace sheaf::engines {
namespace {

namespace json = boost::json;

constexpr const char* kJobAttributes =
    "ClusterId,ProcId,Owner,JobBatchName,JobStatus,RequestCpus,AllowedExecuteDuration,"
    "JobCurrentStartDate,RemoteHost,HoldReason,HoldReasonCode,RemoveReason,LastRejMatchReason,"
    "ExitCode,ExitSignal";

// An attribute that is missing, or is an expression, reads as empty or 0.
struct Ad {
  const json::value& value;

  [[nodiscard]] const json::value* find(const char* name) const {
    return value.is_object() ? value.get_object().if_contains(name) : nullptr;
  }
  [[nodiscard]] std::string text(const char* name) const {
    const json::value* found = find(name);
    return found != nullptr && found->is_string() ? std::string(found->get_string()) : "";
  }
  [[nodiscard]] std::int64_t number(const char* name, std::int64_t most = kMaxMib) const {
    const json::value* found = find(name);
    if (found == nullptr || !found->is_number()) return 0;
    return static_cast<std::int64_t>(
        std::clamp(found->to_number<double>(), 0.0, static_cast<double>(most)));
  }
  [[nodiscard]] int count(const char* name) const {
    return static_cast<int>(number(name, kMaxCount));
  }
};

// "slot1_4@c01" is a part of "slot1@c01".
std::string slot_of(std::string name) {
  const std::size_t at = name.find('@');
  const std::size_t part = name.find('_');
  return at != std::string::npos && part < at ? name.erase(part, at - part) : name;
}

void set_hold(Job& job, const Ad& ad) {
  enum Code : std::uint8_t { by_user = 1, at_submit = 15, spooling, memory = 34, time = 47 };
  const int code = ad.count("HoldReasonCode");
  job.phase =
      code == by_user || code == at_submit || code == spooling ? Phase::held : Phase::broken;
  job.ending = code == memory ? Ending::out_of_memory
               : code == time ? Ending::time_limit
                              : Ending::other;
  job.reason = "held: " + ad.text("HoldReason");
}

Job job_in(const Ad& ad) {
  enum Status : std::uint8_t { idle = 1, running, removed, completed, held, sending, suspended };
  Job job{.id = fmt::format("{}.{}", ad.number("ClusterId"), ad.number("ProcId")),
          .name = ad.text("JobBatchName"),
          .owner = ad.text("Owner"),
          .cpus = std::max(ad.count("RequestCpus"), 1)};
  if (const auto limit = ad.number("AllowedExecuteDuration", kMaxTime.count()); limit > 0) {
    job.limit = Seconds{limit};
  }
  const int status = ad.count("JobStatus");
  if (status == idle) {
    const std::string rejection(trim(ad.text("LastRejMatchReason")));
    job.reason = rejection.empty() ? "idle" : "idle: " + rejection;
  } else if (status == held) {
    set_hold(job, ad);
  } else if (status == removed || status == completed) {
    job.phase = Phase::ended;
    if (status == removed) job.ending = Ending::removed;
    job.reason = status == removed ? "removed " + ad.text("RemoveReason")
                 : ad.find("ExitSignal") != nullptr
                     ? fmt::format("killed by signal {}", ad.number("ExitSignal"))
                     : fmt::format("exited with code {}", ad.number("ExitCode"));
  } else {
    job.phase = status == suspended ? Phase::suspended : Phase::running;
    job.start = Instant(Seconds{ad.number("JobCurrentStartDate")});
    job.nodes = {slot_of(ad.text("RemoteHost"))};
  }
  return job;
}

// As a submit file's `arguments` want one word.
std::string as_argument(std::string_view word) {
  std::string text = "'";
  for (const char c : word) {
    text += c == '$' ? "$(DOLLAR)" : std::string(c == '\'' || c == '"' ? 2 : 1, c);
  }
  return text + "'";
}

std::string description_of(const Ticket& ticket) {
  const Resources& each = ticket.each;
  std::string text = fmt::format(
      "executable = /bin/sh\narguments = \"-c {}\"\nbatch_name = {}\ninitialdir = /\n"
      "transfer_executable = false\nshould_transfer_files = NO\nnotification = never\n"
      "request_cpus = {}\n",
      as_argument(ticket.command), ticket.tag, each.cpus);
  const auto set = [&](std::string_view name, const auto& value) {
    text += fmt::format("{} = {}\n", name, value);
  };
  if (each.memory_mib > 0) set("request_memory", fmt::format("{}MB", each.memory_mib));
  if (each.tmp_mib > 0) set("request_disk", fmt::format("{}MB", each.tmp_mib));
  if (each.gpus > 0) set("request_gpus", each.gpus);
  if (ticket.request.time) set("allowed_execute_duration", ticket.request.time->count());
  if (!ticket.target.account.empty()) set("accounting_group", ticket.target.account);
  if (!ticket.never.empty()) {
    set("requirements",
        fmt::format("stringListMember(TARGET.Name, {})", classad::quote(join(ticket.only, ","))));
  }
  return text + "queue\n";
}

class Htcondor final : public Engine {
 public:
  explicit Htcondor(Commands& commands) : commands_(commands) {}

  Result<std::string> submit(const Ticket& ticket) override {
    if (ticket.request.nodes > 1) return invalid("HTCondor gives a job only one node");
    Words words{"condor_submit", "-terse"};
    add(words, ticket.target.options);
    words.emplace_back("-");
    const std::string said = SHEAF_TRY(commands_.ask(
        words, description_of(ticket),
        {"failed to connect", "can't find address", "CEDAR:", "timed out", "MAX_JOBS"}));
    const std::string_view id = split(trim(said), ' ').back();
    if (!parse_integer<std::uint32_t>(split(id, '.').front())) {
      return unreadable("condor_submit", said);
    }
    return std::string(id);
  }

  Result<std::vector<Job>> poll() override { return jobs_from({"condor_q", "-allusers"}); }

  std::vector<Job> aftermath(const std::vector<Handle>& handles) override {
    Words tags;
    for (const Handle& handle : handles) tags.push_back(handle.tag);
    return jobs_from({"condor_history", "-scanlimit", "10000", "-constraint",
                      fmt::format("stringListMember(JobBatchName, \"{}\")", join(tags, ","))})
        .value_or(std::vector<Job>());
  }

  // A job gets one slot, so each is a node. A partitionable slot counts with its parts.
  Result<Inventory> inventory() override {
    const json::array ads = SHEAF_TRY(
        ads_from({"condor_status"},
                 "Name,SlotType,State,Cpus,Memory,Disk,GPUs,GPUs_DeviceName,GPUs_GlobalMemoryMb"));
    std::map<std::string, Node> nodes;
    for (const json::value& value : ads) {
      const Ad ad{value};
      const std::string name = slot_of(ad.text("Name"));
      const std::string state = ad.text("State");
      Node& node = nodes.try_emplace(name, Node{name}).first->second;
      const Resources part{ad.count("Cpus"), ad.number("Memory"), 0, ad.number("Disk") / kKiB};
      node.has = node.has + part;
      for (Gpu& gpu : gpus_of(ad.count("GPUs"), ad.text("GPUs_DeviceName"))) {
        gpu.id = std::to_string(node.gpus.size());
        if (const auto mib = ad.number("GPUs_GlobalMemoryMb"); mib > 0) gpu.memory_mib = mib;
        node.gpus.push_back(std::move(gpu));
      }
      if (state == "Claimed" || state == "Matched" || state == "Preempting") {
        node.used = node.used + Resources{part.cpus, part.memory_mib, ad.count("GPUs")};
      }
      if (state == "Owner" || state == "Drained") node.fault = "it is in the state " + state;
    }
    Inventory inventory;
    for (auto& [name, node] : nodes) {
      // Free disk space changes all the time, and each change of a node has to be stored.
      node.has.tmp_mib =
          static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(node.has.tmp_mib)));
      inventory.nodes.push_back(std::move(node));
    }
    return inventory;
  }

  Result<void> cancel(const Handle& job) override { return act("condor_rm", job); }
  Result<void> suspend(const Handle& job) override { return act("condor_suspend", job); }
  Result<void> resume(const Handle& job) override { return act("condor_continue", job); }

  [[nodiscard]] spool::Allocation allocation() const override {
    return {
        .passed = {"_CONDOR_JOB_AD=", "_CONDOR_MACHINE_AD=", "_CONDOR_SLOT=", "OMP_NUM_THREADS="}};
  }

 private:
  Result<json::array> ads_from(Words words, const char* attributes) {
    add(words, {"-json", "-attributes", attributes});
    const std::string said = SHEAF_TRY(commands_.ask(words));
    if (trim(said).empty()) return json::array();
    json::error_code error;
    json::parse_options options;
    options.allow_invalid_utf8 = true;
    json::value all = json::parse(said, error, {}, options);
    if (error || !all.is_array()) return unreadable(words.front(), said);
    return std::move(all.get_array());
  }

  Result<std::vector<Job>> jobs_from(Words words) {
    const json::array ads = SHEAF_TRY(ads_from(std::move(words), kJobAttributes));
    std::vector<Job> jobs;
    for (const json::value& ad : ads) jobs.push_back(job_in({ad}));
    return jobs;
  }

  Result<void> act(const char* command, const Handle& job) {
    return commands_.order(
        {command, "-constraint", fmt::format("JobBatchName == \"{}\"", job.tag)});
  }

  Commands& commands_;
};

}  // namespace

std::unique_ptr<Engine> make_htcondor(Commands& commands) {
  return std::make_unique<Htcondor>(commands);
}

}  // namespace sheaf::engines
