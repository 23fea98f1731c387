// `sheaf doctor`: what can be seen from this machine, and then what the site says of itself.

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/enum.h"
#include "base/pid_file.h"
#include "base/process.h"
#include "cli/client.h"
#include "cli/output.h"
#include "cli/up_options.h"
#include "formats/config.h"
#include "model/monitoring.h"

namespace sheaf::cli {
namespace {

using Findings = std::vector<Finding>;

constexpr Seconds kPatience{10};

Finding fault_of(std::string subject, const Error& error, const std::string& remedy) {
  return {Severity::fault, std::move(subject), error.message,
          error.hint.empty() ? remedy : error.hint};
}

void examine_programs(Findings& all) {
  const char* const remedy = "install sheaf, sheafd and sheaf-keeper together, in one folder";
  const std::string keeper = sibling_program("sheaf-keeper");
  const auto version = output_of({sibling_program("sheafd"), "--version"}, kPatience);
  if (!version) {
    all.push_back(fault_of("programs", version.error(), remedy));
  } else if (trim(*version) != "sheafd " SHEAF_VERSION) {
    all.push_back({Severity::fault, "programs",
                   fmt::format("this is sheaf {}, beside {}", SHEAF_VERSION, trim(*version)),
                   remedy});
  } else if (access(keeper.c_str(), X_OK) != 0) {
    all.push_back({Severity::fault, "programs", "cannot run " + keeper, remedy});
  } else {
    all.push_back({Severity::ok, "programs", "version " SHEAF_VERSION});
  }
}

void examine_secrets(Findings& all, const Home& home) {
  for (const auto& [path, mode] : {std::pair(home.folder(Daemon::site), "700"),
                                   {home.node() + ".pem", "600"},
                                   {home.login() + ".pem", "600"}}) {
    struct stat facts{};
    if (stat(path.c_str(), &facts) != 0 || (facts.st_mode & (S_IRWXG | S_IRWXO)) == 0) continue;
    all.push_back({Severity::fault, "files", path + " holds keys, and is open to other users",
                   fmt::format("chmod {} {}", mode, path)});
  }
}

void examine_configuration(Findings& all, const UpOptions& options, bool is_node) {
  if (options.config.empty()) return;
  auto fresh = resolve_settings(options);
  if (!fresh)
    return all.push_back(
        fault_of("configuration", fresh.error(), "correct it, or the next `sheaf up` fails"));
  const Settings& used = options.settings;
  fresh = with_addresses_of(used, *std::move(fresh));
  if (is_node) fresh->node.name = used.node.name;
  if (fresh->node == used.node &&
      (is_node || (fresh->site == used.site && fresh->policy == used.policy))) {
    all.push_back({Severity::ok, "configuration", options.config + " is in force"});
  } else {
    all.push_back({Severity::warning, "configuration",
                   options.config + " has changed since it was read", "`sheaf up` applies it"});
  }
}

void examine_node(Findings& all, const net::Membership& node) {
  const auto me = net::ask(node.site, {.path = "/v1/me"}, kPatience).and_then(from_json<Identity>);
  if (!me)
    return all.push_back(fault_of("site", me.error(),
                                  "see that the site is up, and that no firewall is in the way"));
  all.push_back(
      {Severity::ok, "site", fmt::format("{} knows this machine as node {}", me->site, me->name)});
}

void examine_site(Findings& all, Client& client) {
  const auto site = client.get<SiteView>("/v1/site", {}, {.patience = kPatience});
  if (!site) return all.push_back(fault_of("site", site.error(), "start it with `sheaf up`"));
  if (site->version == SHEAF_VERSION) {
    all.push_back({Severity::ok, "site", site->name + " answers"});
  } else {
    all.push_back({Severity::warning, "site",
                   fmt::format("{} runs version {}", site->name, site->version),
                   "`sheaf down` and `sheaf up` there start the installed one; jobs carry on"});
  }
  const auto own = client.get<Findings>("/v1/doctor", {}, {.patience = std::nullopt});
  own ? void(all.insert(all.end(), own->begin(), own->end()))
      : all.push_back(fault_of("site", own.error(), "see its log"));
}

Findings examine() {
  const Home home = Home::serving();
  Client client(home);
  Findings all;
  if (!client.is_remote()) examine_programs(all);
  examine_secrets(all, home);
  // Those of a site that is somebody else's cannot be read.
  const bool is_ours = access(home.options().c_str(), R_OK) == 0;
  const auto options = recall_options(home);
  const auto node = net::Membership::recall(home.node()).value_or(std::nullopt);
  if (is_ours && !options) all.push_back(fault_of("configuration", options.error(), ""));
  if (is_ours && options) {
    examine_configuration(all, *options, node.has_value());
    if (options->agent && !pid_file_holder(home.pid_file(Daemon::agent))) {
      all.push_back({Severity::fault, "agent", "it is not running",
                     fmt::format("`sheaf up` starts it; {} may say why it stopped",
                                 home.log(Daemon::agent))});
    }
  }
  node && !client.is_remote() ? examine_node(all, *node) : examine_site(all, client);
  return all;
}

Result<Exit> doctor(const ParsedWords& words) {
  SHEAF_TRY(expect_no_operands(words));
  const Findings all = examine();
  Table table;
  for (const Finding& it : all) {
    table.add({std::string(name_of(it.severity)), it.subject, it.message});
    if (!it.remedy.empty()) table.add({"", "", "-> " + it.remedy});
  }
  words.has("json") ? print_json(all) : table.print("", 0);
  return std::ranges::count(all, Severity::fault, &Finding::severity) > 0 ? Exit::failure
                                                                          : Exit::success;
}

}  // namespace

Command doctor_command() {
  return {
      .name = "doctor",
      .summary = "check this installation, and say how to mend it",
      .forms = {"[OPTIONS]"},
      .about =
          "Looks at the programs, the configuration, the daemons and the store, and at the site's\n"
          "disks, nodes, peers, allocations, notices and portal. It changes nothing, and exits "
          "with\n"
          "1 if it finds a fault.",
      .run = doctor};
}

}  // namespace sheaf::cli
