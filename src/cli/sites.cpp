// `sheaf sites`.

#include "base/enum.h"
#include "base/size.h"
#include "cli/client.h"
#include "cli/output.h"
#include "model/grid_views.h"

namespace sheaf::cli {
namespace {

bool has_figures(const PeerView& site) {
  return site.state != PeerState::down && site.state != PeerState::beyond;
}

std::string free_of(const PeerView& site, int free, int all) {
  return has_figures(site) && all > 0 ? fmt::format("{}/{}", free, all) : "-";
}

std::string wait_at(const PeerView& site) {
  if (!site.expected_wait) return "-";
  return *site.expected_wait == Duration{}
             ? "none"
             : stopwatch(std::chrono::ceil<Seconds>(*site.expected_wait));
}

std::string speed_of(const PeerView& site, std::int64_t LinkSpeed::* way) {
  const std::int64_t speed = site.link.value_or(LinkSpeed{}).*way;
  return speed > 0 ? bytes_in_words(speed) + "/s" : "-";
}

std::string remark_on(const PeerView& site) {
  std::vector<std::string> parts;
  if (site.via) parts.push_back("through " + *site.via);
  if (site.gateway) parts.emplace_back("no nodes of its own");
  if (site.jobs_there > 0)
    parts.push_back(fmt::format("has {} of ours", counted(site.jobs_there, "task")));
  if (site.jobs_here > 0)
    parts.push_back(fmt::format("has sent us {}", counted(site.jobs_here, "task")));
  if (site.message) parts.push_back(*site.message);
  return join(parts, "; ");
}

void print_all(const std::vector<PeerView>& sites) {
  Table table({"SITE", "STATE", "NODES", "FREE CPUS", "FREE GPUS", "WAITING", "WAIT", "LINK TO",
               "LINK FROM", "VERSION", "DETAIL"});
  for (const PeerView& it : sites) {
    table.add({it.name, std::string(name_of(it.state)), it.via ? "-" : std::to_string(it.nodes),
               free_of(it, it.free_cpus, it.cpus), free_of(it, it.free_gpus, it.gpus),
               has_figures(it) ? std::to_string(it.waiting) : "-", wait_at(it),
               speed_of(it, &LinkSpeed::to_bytes_per_s), speed_of(it, &LinkSpeed::from_bytes_per_s),
               it.version.value_or("-"), remark_on(it)});
  }
  table.print();
  if (sites.size() == 1) chat("It has no peers. `sheaf invite peer` prints a token for one.");
}

void add_caps(Table& table, const std::string& title, const Caps& caps) {
  std::vector<std::string> parts;
  if (caps.running) parts.push_back(fmt::format("{} running", *caps.running));
  if (caps.submitted) parts.push_back(fmt::format("{} submitted", *caps.submitted));
  if (caps.cpus) parts.push_back(counted(*caps.cpus, "CPU"));
  if (caps.gpus) parts.push_back(counted(*caps.gpus, "GPU"));
  if (caps.memory_mib) parts.push_back(mib_in_words(*caps.memory_mib) + " of memory");
  if (!parts.empty()) table.add({title, join(parts, ", ")});
}

void add_terms(Table& table, const PeerTermsView& terms) {
  table.add({"Its jobs here", terms.share == Sharing::none    ? "are refused"
                              : terms.share == Sharing::equal ? "take their turn with this site's"
                                                              : "go after this site's own"});
  if (terms.share == Sharing::none) return;
  for (const auto& [title, names] :
       {std::pair("Only of", &terms.users), {"Only in queues", &terms.queues}}) {
    if (*names) table.add({title, (*names)->empty() ? "none" : join(**names, ", ")});
  }
  add_caps(table, "Limit for all", terms.limits);
  add_caps(table, "Limit for a user", terms.user_limits);
  if (!terms.hours.empty()) table.add({"Hours", join(terms.hours, ", ")});
}

void print_one(const PeerView& site) {
  const std::string remark = remark_on(site);
  fmt::print("site {}: {}{}\n", printable(site.name), name_of(site.state),
             remark.empty() ? "" : "; " + printable(remark));
  Table table;
  if (has_figures(site)) {
    table.add({"Nodes", std::to_string(site.nodes)});
    table.add({"Free CPUs", free_of(site, site.free_cpus, site.cpus)});
    if (site.gpus > 0) table.add({"Free GPUs", free_of(site, site.free_gpus, site.gpus)});
    table.add({"Waiting", counted(site.waiting, "task")});
    table.add({"Wait for a CPU", wait_at(site)});
  }
  if (site.link) {
    table.add({"Link", fmt::format("{} to it, {} from it, {} there and back",
                                   speed_of(site, &LinkSpeed::to_bytes_per_s),
                                   speed_of(site, &LinkSpeed::from_bytes_per_s),
                                   sheaf::in_words(site.link->round_trip))});
  }
  for (const auto& [name, score] : site.benchmarks)
    table.add({"Best score", fmt::format("{}={:.4g}", name, score)});
  if (const auto& it = site.corrections) {
    table.add({"Corrections",
               fmt::format("stage-in x{:.2f}, wait x{:.2f}, run x{:.2f}, stage-out x{:.2f}",
                           it->stage_in, it->wait, it->run, it->stage_out)});
  }
  if (site.terms) add_terms(table, *site.terms);
  if (site.version) table.add({"Version", *site.version});
  if (site.fingerprint) table.add({"Fingerprint", *site.fingerprint});
  table.print("  ");
}

Result<Exit> sites(const ParsedWords& words) {
  const std::vector<std::string>& operands = words.operands;
  const bool removes = operands.size() == 2 && operands[0] == "remove";
  if (operands.size() > 1 && !removes)
    return fail(ErrorCode::usage, "give no words, a site's name, or 'remove' and a name");
  if (words.has("force") && !removes) return fail(ErrorCode::usage, "--force is for 'remove'");
  Client client;
  if (operands.empty()) {
    const auto all = SHEAF_TRY(client.get<std::vector<PeerView>>("/v1/sites"));
    words.has("json") ? print_json(all) : print_all(all);
    return Exit::success;
  }
  const std::string path = "/v1/sites/" + operands.back();
  const PeerView site =
      SHEAF_TRY(removes ? client.post<PeerView>(path + "/remove", PeerRemoval{words.has("force")})
                        : client.get<PeerView>(path));
  if (words.has("json")) {
    print_json(site);
  } else if (removes) {
    chat(fmt::format("Site {} is no longer a peer. Its administrator can remove this one likewise.",
                     site.name));
  } else {
    print_one(site);
  }
  return Exit::success;
}

}  // namespace

Command sites_command() {
  return {
      .name = "sites",
      .summary = "list this site and its peers, or remove a peer",
      .forms = {"[OPTIONS] [NAME]", "remove [--force] NAME"},
      .about =
          "Shows each site's state, free capacity, expected wait for one CPU and link speed. With "
          "a\n"
          "name, also its benchmark scores, its fingerprint and what its jobs may do here.\n"
          "`sheaf invite peer` adds a peer.",
      .options = {{"force", 0, "",
                   "although it has jobs of ours, which run again, or is owed results"}},
      .run = sites};
}

}  // namespace sheaf::cli
