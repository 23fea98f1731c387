// engine_orders.h: spells out what an engine and its keeper are told of an attempt or a pilot, and
// under which account.
#pragma once

#include "core/site_state.h"
#include "engines/errand.h"
#include "engines/tags.h"
#include "formats/config.h"
#include "net/endpoint.h"
#include "site/directory.h"
#include "store/reader.h"

namespace sheaf::site {

// What a site is, to its engines.
struct SiteFacts {
  std::string site;  // Its name.
  User owner;
  bool sudo = false;
  std::string home;
  net::Endpoint doorway;  // For pilots to dial.

  [[nodiscard]] bool acts_for_others() const { return owner.uid == 0 || sudo; }
};

struct Accounts {
  User runner;     // Owns the attempt's folder, and runs it.
  User submitter;  // Differs only where the engine turns one account into another.
  User manager;    // Cancels and suspends.
};

class EngineOrders {
 public:
  // `settings` must name the spool. The error says what is wrong with its `user`.
  [[nodiscard]] static Result<EngineOrders> make(const EngineSettings& settings,
                                                 const SiteFacts& facts, engines::Tags tags);

  [[nodiscard]] Accounts accounts_for(std::uint32_t uid) const;
  [[nodiscard]] std::string folder_of(const User& runner, const std::string& tag) const;

  // `programs` is the spool's folder of them.
  [[nodiscard]] Result<engines::Prepare> prepare(const AttemptRecord& attempt, const Policy& policy,
                                                 store::Archive& archive, const std::string& tag,
                                                 const std::string& programs) const;
  [[nodiscard]] engines::Prepare prepare(const NodeRecord& pilot, const std::string& tag,
                                         const std::string& programs) const;
  // `each` is what the job is to have on each of its nodes.
  [[nodiscard]] engines::Command submit(const core::SiteState& state, NodeId engine, AttemptId id,
                                        const sched::Profile& job, const Resources& each,
                                        const std::string& tag, const std::string& programs) const;
  [[nodiscard]] engines::Command command(engines::Verb verb, engines::Handle job) const;

  [[nodiscard]] bool is_tes() const { return settings_.kind == EngineKind::tes; }
  [[nodiscard]] engines::Follow follow(engines::Handle task, bool has_ended) const;

 private:
  EngineOrders(EngineSettings settings, SiteFacts facts, engines::Tags tags, User stand_in);
  [[nodiscard]] User user_of(std::uint32_t uid) const;

  EngineSettings settings_;
  SiteFacts facts_;
  engines::Tags tags_;
  User stand_in_;  // Runs the jobs of those who have no account to run them under.
  spool::Allocation allocation_;
  std::shared_ptr<Directory> directory_ = std::make_shared<Directory>();
};

}  // namespace sheaf::site
