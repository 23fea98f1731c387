// engines.h: the site's liaisons, one for each engine, and the way to the right one.
#pragma once

#include "site/liaison.h"

namespace sheaf::site {

class Engines {
 public:
  // `secret` is the site's own, and must stay the same for as long as an engine has a job of its.
  Engines(Liaison::Parts parts, std::vector<EngineSettings> settings, SiteFacts facts,
          std::string secret);

  // Must follow each load of the core, whose orders then bring new liaisons up to date.
  [[nodiscard]] Result<void> start();
  // For a core that has been reloaded after a failed commit. Gives the store a rest first.
  void start_again();

  // As Agents::prepare, or empty if the message is for no engine.
  [[nodiscard]] net::Task prepare(const core::Message& message);
  // Polls those whose news is old, and calls back promptly even if they are slow.
  void refresh(net::Task then);

  // Null unless the attempt is a job of an engine that the site still has.
  [[nodiscard]] Liaison* liaison_of(const AttemptRecord& attempt) const;
  // The pilot that holds this key, for as long as its engine has it.
  [[nodiscard]] std::optional<NodeId> pilot_behind(std::string_view key) const;

 private:
  void answer_refreshers(bool patience_is_over);

  Liaison::Parts the_;
  std::vector<EngineSettings> settings_;
  SiteFacts facts_;
  std::string secret_;
  std::map<std::string, std::shared_ptr<Liaison>, std::less<>> liaisons_;
  bool is_starting_ = false;
  std::vector<net::Task> refreshers_;
  net::Timer refresh_deadline_;
  net::Timer restart_;
};

}  // namespace sheaf::site
