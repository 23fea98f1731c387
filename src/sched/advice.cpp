#include "sched/advice.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "classad/analysis.h"
#include "classad/evaluate.h"
#include "model/words.h"
#include "sched/ads.h"

namespace sheaf::sched {
namespace {

using Kind = Sieve::Kind;
using Test = Sieve::Test;
using Nodes = std::vector<const Host*>;
using Failures = std::vector<const Test*>;

constexpr std::size_t kMostSuggestions = 8;

bool refers_to_node(const classad::Reference& reference, const classad::Ad& job) {
  return reference.side == classad::Side::target ||
         (reference.side == classad::Side::either && job.find(reference.name) == nullptr);
}

std::string did_you_mean(std::string_view word, const std::vector<std::string>& known) {
  const std::vector<std::string_view> names(known.begin(), known.end());
  const auto guess = nearest(word, names);
  return guess ? fmt::format("; did you mean {}?", *guess) : "";
}

std::string nodes_in_words(const Nodes& nodes) {
  std::vector<std::string> names;
  names.reserve(nodes.size());
  for (const Host* host : nodes) names.push_back(host->spec.name);
  return (nodes.size() == 1 ? "node " : "nodes ") + some_of(std::move(names));
}

// Words one change that `nodes` call for.
class Adviser {
 public:
  Adviser(const Sieve& sieve, const Nodes& nodes)
      : sieve_(sieve), request_(sieve.job.request), nodes_(nodes) {}

  // Empty if there is nothing to be done about it.
  [[nodiscard]] std::string on(const Test& test) const {
    if (test.need) return on(*test.need);
    if (test.kind == Kind::clause) return test.text + ": " + on(test.clause);
    if (test.kind == Kind::consent) return on_consent();
    return test.kind == Kind::availability ? on_availability() : on_room();
  }

 private:
  [[nodiscard]] std::string on(Need need) const {
    switch (need) {
      case Need::site:
        return request_.sites.sealed_to.empty() ? "allow this site: --site '' --exclude-site ''"
                                                : "seal it to this site too";
      case Need::domain:
      case Need::account:
        return on_place();
      case Need::isolation:
        if (nodes_.front()->spec.access.container_runtime == Runtime::tes)
          return "a TES service runs no job that is interactive, checkpoints, builds, uploads or "
                 "has --conda";
        if (needs_criu(request_))
          return "have the program save its own work, or have the owner of " +
                 nodes_in_words(nodes_) + " set `criu`";
        if (needs_own_root(request_))
          return "ask for one node, or have the agent of " + nodes_in_words(nodes_) +
                 " run as root";
        return fmt::format("{} cannot isolate a job: its owner can set `unconfined = true`",
                           nodes_in_words({nodes_.front()}));
      case Need::network:
        if (talks_between_nodes(request_)) {
          return "ask for one node, or have the owner of " + nodes_in_words(nodes_) +
                 " set `network = \"all\"`";
        }
        return "download the files yourself and give them to --stage-in, or have the owner of " +
               nodes_in_words(nodes_) + " set `network = \"staging\"`";
      case Need::pool:
        return "allow another pool: " +
               some_of(gather([](const Host& host) { return host.enrolment.pool; }));
      case Need::queue:
        return "choose a queue that uses pool " +
               some_of(gather([](const Host& host) { return host.enrolment.pool; }));
      case Need::lending:
        return on_lending();
      case Need::software:
        return on_software();
      case Need::container:
        return fmt::format(
            "have the owner of {} install {}{}", nodes_in_words(nodes_),
            request_.image == ImageKind::apptainer ? "Apptainer" : "Apptainer or Podman",
            request_.portable ? ", and allow user namespaces" : "");
      case Need::cache:
        return "send less, or have the owner of " + nodes_in_words(nodes_) + " raise `cache`";
      case Need::name:
        return "allow " + nodes_in_words(nodes_);
      case Need::cpus:
        return at_most(&Resources::cpus);
      case Need::memory:
        return at_most(&Resources::memory_mib);
      case Need::gpus:
        return at_most(&Resources::gpus);
      case Need::tmp:
        break;
    }
    return at_most(&Resources::tmp_mib);
  }

  [[nodiscard]] std::string on_place() const {
    Profile portable = sieve_.job;
    portable.request.portable = true;
    Nodes open = nodes_;
    std::erase_if(open, [&](const Host* host) { return !meets(*host, Need::isolation, portable); });
    if (open.empty()) return {};
    return fmt::format(
        "submit it again as a portable job (--portable, --stage-in), so that it can use {}",
        nodes_in_words(open));
  }

  [[nodiscard]] std::string on_lending() const {
    Profile willing = sieve_.job;
    willing.requeue = true;
    if (!meets(*nodes_.front(), Need::lending, willing)) return {};
    return fmt::format("without --no-requeue it could be a guest in pool {}",
                       nodes_.front()->enrolment.pool);
  }

  [[nodiscard]] std::string on_software() const {
    std::vector<std::string> declared;
    for (const auto& [id, host] : sieve_.hosts) {
      declared.insert(declared.end(), host.spec.software.begin(), host.spec.software.end());
    }
    for (const std::string& name : request_.software) {
      const auto has_it = [&](const auto& entry) { return has_software(entry.second.spec, name); };
      if (std::ranges::any_of(sieve_.hosts, has_it)) continue;
      std::string hint = did_you_mean(name, declared);
      if (hint.empty() && !declared.empty()) hint = "; nodes declare " + some_of(declared);
      if (hint.empty()) hint = "; bring it with the job, or have a node's owner declare it";
      return fmt::format("no node declares the software {}{}", in_quotes(name), hint);
    }
    return "bring the software with the job, so that it can use " + nodes_in_words(nodes_);
  }

  template <class Amount>
  [[nodiscard]] std::string at_most(Amount Resources::* part) const {
    Resources most;
    for (const Host* host : nodes_) {
      most.*part = std::max(most.*part, supply(request_, host->spec).*part);
    }
    if (most == Resources{}) return {};
    return "ask for no more than " + in_words(most);
  }

  [[nodiscard]] std::string on(const classad::Expr& clause) const {
    const auto unknown = unknown_attributes(clause, sieve_.ad, sieve_.hosts);
    if (!unknown.empty()) return unknown.front();
    const auto comparison = classad::as_comparison(clause);
    if (comparison && refers_to_node(comparison->attribute, sieve_.ad)) {
      if (std::string words = on(*comparison); !words.empty()) return words;
    }
    return "without this it could use " + nodes_in_words(nodes_);
  }

  [[nodiscard]] std::string on(const classad::Comparison& comparison) const {
    using enum classad::Relation;
    const classad::Relation relation = comparison.relation;
    const bool wants_more = relation == greater || relation == greater_or_equal;
    const bool wants_less = relation == less || relation == less_or_equal;
    const std::string& name = comparison.attribute.name;
    std::vector<classad::Value> values = values_of(name, nodes_);
    if (values.empty()) return {};

    Nodes all;
    for (const auto& [id, host] : sieve_.hosts) all.push_back(&host);
    if (!(wants_more || wants_less) || !values.front().as_number()) {
      std::vector<std::string> texts;
      texts.reserve(values.size());
      for (const classad::Value& value : values) texts.push_back(value.text());
      return fmt::format("{}nodes have {}", all == nodes_ ? "" : "otherwise suitable ",
                         some_of(std::move(texts)));
    }
    const auto extreme = [&](const std::vector<classad::Value>& among) {
      return std::ranges::max(among, {},
                              [&](const classad::Value& value) {
                                return (wants_more ? 1 : -1) * value.as_number().value_or(0);
                              })
          .text();
    };
    const std::string best = extreme(values);
    return fmt::format("the {} that {} node has is {}", wants_more ? "most" : "least",
                       best == extreme(values_of(name, all)) ? "a" : "an otherwise suitable", best);
  }

  [[nodiscard]] std::string on_consent() const {
    const Host& host = *nodes_.front();
    for (const classad::Expr& clause : clauses_of(host.ad)) {
      if (classad::evaluate(clause, host.ad, sieve_.ad, sieve_.now).is_true()) continue;
      return fmt::format("node {} takes a job only if {}", host.spec.name, clause.text());
    }
    return {};
  }

  [[nodiscard]] std::string on_availability() const {
    Nodes drained = nodes_;
    std::erase_if(drained, [](const Host* host) { return !host->connected || !host->drained; });
    if (drained.empty()) return {};
    return fmt::format("an administrator can resume {} with `sheaf nodes resume`",
                       nodes_in_words(drained));
  }

  [[nodiscard]] std::string on_room() const {
    for (const Host* host : nodes_) {
      const Resources need = demand(request_, host->spec);
      const Resources free = host->room().free_for(request_);
      Resources less;
      bool possible = true;
      const auto shrink = [&](auto part) {
        if (need.*part == 0 || free.*part >= need.*part) return;
        less.*part = free.*part;
        possible = possible && free.*part > 0;
      };
      shrink(&Resources::cpus);
      shrink(&Resources::memory_mib);
      shrink(&Resources::gpus);
      shrink(&Resources::tmp_mib);
      if (!possible || less == Resources{}) continue;
      return fmt::format("ask for no more than {}, which node {} has free", in_words(less),
                         host->spec.name);
    }
    return {};
  }

  // Of those nodes that have the attribute.
  [[nodiscard]] std::vector<classad::Value> values_of(const std::string& name,
                                                      const Nodes& nodes) const {
    std::vector<classad::Value> values;
    for (const Host* host : nodes) {
      if (const classad::Expr* expr = host->ad.find(name)) {
        values.push_back(classad::evaluate_fully(*expr, host->ad, sieve_.ad, sieve_.now));
      }
    }
    return values;
  }

  [[nodiscard]] std::vector<std::string> gather(std::string (*part)(const Host&)) const {
    std::vector<std::string> parts;
    parts.reserve(nodes_.size());
    for (const Host* host : nodes_) parts.push_back(part(*host));
    return parts;
  }

  const Sieve& sieve_;
  const Request& request_;
  const Nodes& nodes_;
};

// One for each change that the node would need. A failure that follows from another is left out.
Failures failures_of(const Sieve& sieve, NodeId node, bool with_present) {
  Failures failures;
  const auto has_failed = [&](auto is_cause) { return std::ranges::any_of(failures, is_cause); };
  const auto is_domain = [](const Test* it) { return it->need == Need::domain; };
  const auto is_size = [](const Test* it) { return it->need >= Need::cpus; };
  for (const Test& test : sieve.tests()) {
    if (!test.failed.contains(node) || (test.kind >= Kind::availability && !with_present)) continue;
    if (test.need == Need::account && has_failed(is_domain)) continue;
    if (test.kind == Kind::room && has_failed(is_size)) continue;
    failures.push_back(&test);
  }
  return failures;
}

}  // namespace

std::vector<std::string> suggestions(const Sieve& sieve) {
  // A job that some node matches is only waiting, so a change helps only if it starts it at once.
  const bool is_matched = sieve.obstacle().empty();
  std::map<Failures, Nodes> alike;
  std::size_t fewest = sieve.tests().size();
  for (const auto& [id, host] : sieve.hosts) {
    if (host.is(NodeKind::engine) || host.pilot) continue;
    Failures failures = failures_of(sieve, id, is_matched);
    fewest = std::min(fewest, failures.size());
    alike[std::move(failures)].push_back(&host);
  }
  if (is_matched) fewest = 1;

  std::vector<std::string> all;
  for (const auto& [failures, nodes] : alike) {
    if (failures.size() != fewest) continue;
    for (const Test* test : failures) {
      std::string advice = Adviser(sieve, nodes).on(*test);
      if (!advice.empty() && std::ranges::count(all, advice) == 0) all.push_back(std::move(advice));
    }
    // Several changes that are needed together would be lost among others.
    if (fewest > 1 || all.size() >= kMostSuggestions) break;
  }
  return all;
}

std::vector<std::string> unknown_attributes(const classad::Expr& expr, const classad::Ad& job,
                                            const Hosts& hosts) {
  std::vector<std::string> remarks;
  for (const classad::Reference& reference : classad::mentions(expr).attributes) {
    const std::string& name = reference.name;
    const bool on_node = refers_to_node(reference, job);
    const auto has_it = [&](const auto& entry) { return entry.second.ad.find(name) != nullptr; };
    if (on_node ? hosts.empty() || std::ranges::any_of(hosts, has_it) : job.find(name) != nullptr) {
      continue;
    }
    std::set<std::string> known;
    const auto learn = [&](const classad::Ad& ad) {
      for (const auto& attribute : ad.attributes()) known.insert(attribute.name);
    };
    if (reference.side != classad::Side::target) learn(job);
    for (auto at = hosts.begin(); on_node && at != hosts.end(); ++at) learn(at->second.ad);
    remarks.push_back(fmt::format("{} attribute {}{}",
                                  on_node ? "no node has an" : "the job has no", in_quotes(name),
                                  did_you_mean(name, {known.begin(), known.end()})));
    if (remarks.size() == kMostSuggestions) break;
  }
  return remarks;
}

}  // namespace sheaf::sched
