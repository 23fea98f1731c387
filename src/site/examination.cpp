#include "site/examination.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/posix.h"
#include "base/text.h"
#include "core/engine_views.h"
#include "net/tls.h"

namespace sheaf::site {
namespace {

constexpr std::chrono::days kCertificateWarning{14};

class Examination {
 public:
  void add(Severity severity, std::string subject, std::string message, std::string remedy = {}) {
    findings.push_back({severity, std::move(subject), std::move(message), std::move(remedy)});
  }
  void or_else(const std::string& subject, std::string message) {
    if (std::ranges::count(findings, subject, &Finding::subject) == 0)
      add(Severity::ok, subject, std::move(message));
  }

  std::vector<Finding> findings;
};

const char* subject_of(Topic event) {
  return event == Topic::node_down      ? "nodes"
         : event == Topic::peer_down    ? "peers"
         : event == Topic::disk_filling ? "disks"
                                        : "allocations";
}

void examine_nodes(Examination& all, const core::SiteState& state) {
  const auto warn_of = [&](auto is_it, std::string_view what, const char* remedy) {
    std::vector<std::string> names;
    for (const auto& [id, host] : state.hosts) {
      if (host.is(NodeKind::agent) && host.connected && is_it(host))
        names.push_back(host.spec.name);
    }
    if (!names.empty())
      all.add(Severity::warning, "nodes", fmt::format("{}: {}", some_of(names), what), remedy);
  };
  warn_of([](const sched::Host& it) { return it.spec.version != SHEAF_VERSION; },
          "the agent is of another version than the site",
          "install the same there, then `sheaf down` and `sheaf up`");
  warn_of([](const sched::Host& it) { return it.spec.samples_memory; },
          "memory is sampled, and not limited by a cgroup",
          "run the agent as root, or with a delegated cgroup; see the manual's containment.md");
  warn_of([](const sched::Host& it) { return it.spec.access.isolation == Isolation::none; },
          "portable jobs cannot be confined",
          "run the agent as root, or allow user namespaces; see the manual's isolation.md");
  if (state.hosts.empty() && state.grid.peers.empty()) {
    all.add(Severity::fault, "nodes", "the site has no nodes, engines or peers, so no job can run",
            "`sheaf up --agent` adds this machine, and `sheaf invite node` another");
  }
  const auto nodes = std::ranges::count_if(
      state.hosts, [](const auto& it) { return !it.second.is(NodeKind::engine); });
  all.or_else("nodes", fmt::format("none of {} is in trouble", counted(nodes, "node")));
}

// Of those that answer. The others are among the troubles.
void examine_engines(Examination& all, const core::SiteState& state) {
  for (const auto& [id, engine] : state.engines) {
    if (!state.hosts.at(id).usable()) continue;
    const std::string& name = engine.terms.name;
    if (const auto lack = core::missing_partition(engine, state.policy()))
      all.add(Severity::fault, "engines", fmt::format("engine {}: {}", name, *lack),
              "correct `partition`, then `sheaf up`");
    const auto stuck = std::ranges::find_if(engine.lodgers, [](const auto& it) {
      return it.second.wait.id.empty() && !it.second.wait.reason.empty();
    });
    if (stuck == engine.lodgers.end()) continue;
    all.add(Severity::warning, "engines",
            fmt::format("a job cannot be handed to engine {}: {}", name, stuck->second.wait.reason),
            "see that its `spool` has room, and that the jobs' accounts can pass through the "
            "folders above it");
  }
}

// A table may be for a peer that is yet to come, but one that misses a name by a little is a slip.
void examine_peers(Examination& all, const core::SiteState& state) {
  const std::vector<PeerPolicy>& tables = state.policy().peers;
  std::vector<std::string_view> strays;
  for (const PeerPolicy& table : tables) {
    const auto is_its = [&](const auto& it) { return same_name(it.second.name, table.name); };
    if (table.name != "*" && std::ranges::none_of(state.grid.peers, is_its))
      strays.emplace_back(table.name);
  }
  for (const auto& [id, peer] : state.grid.peers) {
    const auto slip = nearest(peer.name, strays);
    if (!slip || find_named(tables, peer.name) != nullptr) continue;
    all.add(Severity::warning, "peers",
            fmt::format("the [[peer]] table for {} does not bind site {}", *slip, peer.name),
            "if it is meant to, correct its `name`, then `sheaf policy reload`");
  }
  if (!state.grid.peers.empty()) all.or_else("peers", "all can be reached");
}

void examine_policy(Examination& all, const core::SiteState& state) {
  for (const Project& project : state.policy().projects) {
    for (const std::string& member : project.members) {
      const std::size_t at = member.rfind('@');
      const auto is_it = [&](const auto& peer) {
        return same_name(peer.second.name, member.substr(at + 1));
      };
      if (at == std::string::npos || at == 0 || std::ranges::any_of(state.grid.peers, is_it))
        continue;
      all.add(Severity::warning, "allocations",
              fmt::format("project {} lists {}, whose site is no peer", project.name, member),
              "use the name that `sheaf sites` shows");
    }
  }
}

void examine_notices(Examination& all, const NotifySettings& notify,
                     const std::vector<std::string>& undelivered) {
  for (const std::string& trouble : undelivered)
    all.add(Severity::warning, "notices", trouble,
            "mend that; they are kept for three days, or until a webhook's subscription ends");
  const bool has_mail = access(notify.sendmail.c_str(), X_OK) == 0;
  if (!has_mail && notify.sendmail != NotifySettings{}.sendmail) {
    all.add(Severity::fault, "notices", "cannot run " + notify.sendmail,
            "correct `sendmail` under [notify]");
  }
  all.or_else("notices", has_mail ? "mail goes through " + notify.sendmail
                                  : "no mail can be sent, since there is no " + notify.sendmail);
}

void examine_portal(Examination& all, const PortalSettings& portal) {
  if (portal.passwords && geteuid() != 0) {
    all.add(Severity::warning, "portal",
            "the site is not root, so PAM can check no local password but its own account's",
            "start it as root, unless the passwords are in a directory service");
  }
  if (portal.certificate.empty()) return;
  const Result<Instant> expiry =
      net::TlsContext::for_portal(portal.certificate, portal.key).map(&net::TlsContext::expiry);
  const char* const renew = "renew it; the site reads it again within an hour";
  if (!expiry) return all.add(Severity::fault, "portal", expiry.error().message, renew);
  const Duration left = *expiry - wall_clock();
  const std::string when =
      fmt::format("its certificate {} on {}", left < Duration{} ? "expired" : "expires",
                  to_rfc3339(*expiry).substr(0, 10));
  if (left < kCertificateWarning)
    all.add(left < Duration{} ? Severity::fault : Severity::warning, "portal", when, renew);
  all.or_else("portal", when);
}

}  // namespace

std::vector<Finding> examine(const Driver& driver, const SiteSettings& settings,
                             const std::vector<core::Trouble>& troubles,
                             const std::vector<std::string>& undelivered) {
  const core::SiteState& state = driver.state();
  Examination all;
  for (const std::string& notice : driver.notices()) {
    all.add(driver.writable() ? Severity::warning : Severity::fault, "store", notice,
            driver.writable() ? "the rest is unharmed; submit what was lost again"
                              : "make room on the site's disk");
  }
  all.or_else("store", "it can be written");
  for (const auto& [event, subject, message, remedy, stops_work] : troubles) {
    all.add(stops_work ? Severity::fault : Severity::warning, subject_of(event), message, remedy);
  }
  all.or_else("disks", fmt::format("the site's is under {}% full", settings.notify.disk_percent));
  examine_nodes(all, state);
  examine_engines(all, state);
  examine_peers(all, state);
  examine_policy(all, state);
  examine_notices(all, settings.notify, undelivered);
  examine_portal(all, settings.portal);
  return std::move(all.findings);
}

}  // namespace sheaf::site
