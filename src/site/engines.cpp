#include "site/engines.h"

#include "base/log.h"
#include "base/text.h"
#include "core/pilots.h"
#include "exec/web.h"
#include "site/secrets.h"

namespace sheaf::site {
namespace {

constexpr Seconds kRefreshPatience{3};
constexpr Seconds kRestAfterFailure{2};

}  // namespace

Engines::Engines(Liaison::Parts parts, std::vector<EngineSettings> settings, SiteFacts facts,
                 std::string secret)
    : the_(std::move(parts)),
      settings_(std::move(settings)),
      facts_(std::move(facts)),
      secret_(std::move(secret)),
      refresh_deadline_(the_.loop),
      restart_(the_.loop) {
  the_.on_poll = [this] { answer_refreshers(false); };
  for (EngineSettings& engine : settings_) {
    if (engine.spool.empty()) engine.spool = Home{facts_.home}.spool();
    engine.tes.spool = engine.spool;
    if (engine.tes.storage.empty())
      engine.tes.storage = keeper::url_beneath("file:///", engine.spool.substr(1));
    engine.spool += "/" + engine.name;
  }
}

Result<void> Engines::start() {
  core::SetEngines input;
  for (const EngineSettings& settings : settings_) {
    const engines::Tags tags(secret_, settings.name);
    EngineOrders orders = SHEAF_TRY(EngineOrders::make(settings, facts_, tags));
    liaisons_[settings.name] = std::make_shared<Liaison>(the_, settings, tags, std::move(orders),
                                                         facts_.acts_for_others());
    input.engines.push_back(static_cast<const EngineTerms&>(settings));
  }
  is_starting_ = true;
  the_.driver.apply(input);
  is_starting_ = false;
  for (const auto& [node, engine] : the_.driver.state().engines) {
    const auto liaison = liaisons_.find(engine.terms.name);
    if (liaison != liaisons_.end()) liaison->second->set_node(node);
  }
  // Until it has had its orders, a liaison would take its own jobs and folders for strays.
  the_.driver.when_stored([this](const Result<void>& stored) {
    for (const auto& [name, liaison] : liaisons_) {
      if (stored) liaison->start();
    }
  });
  return {};
}

void Engines::start_again() {
  liaisons_.clear();
  if (settings_.empty()) return;
  restart_.after(kRestAfterFailure, [this] {
    if (const Result<void> started = start(); !started) log::error("{}", started.error().message);
  });
}

net::Task Engines::prepare(const core::Message& message) {
  const auto engine = the_.driver.state().engines.find(message.node);
  if (engine == the_.driver.state().engines.end()) return {};
  const auto liaison = liaisons_.find(engine->second.terms.name);
  if (liaison == liaisons_.end()) return [] {};
  return [weak = std::weak_ptr(liaison->second), message, is_fresh = !is_starting_] {
    if (const auto own = weak.lock()) own->hear(message, is_fresh);
  };
}

void Engines::refresh(net::Task then) {
  refreshers_.push_back(std::move(then));
  if (!refresh_deadline_.is_set()) {
    refresh_deadline_.after(kRefreshPatience, [this] { answer_refreshers(true); });
  }
  answer_refreshers(false);
}

void Engines::answer_refreshers(bool patience_is_over) {
  if (refreshers_.empty()) return;
  bool is_coming = false;
  for (const auto& [name, liaison] : liaisons_) is_coming = liaison->refresh() || is_coming;
  if (is_coming && !patience_is_over) return;
  refresh_deadline_.cancel();
  for (const net::Task& then : std::exchange(refreshers_, {})) then();
}

Liaison* Engines::liaison_of(const AttemptRecord& attempt) const {
  const auto found =
      attempt.lodging && !attempt.passage ? liaisons_.find(attempt.engine) : liaisons_.end();
  return found == liaisons_.end() ? nullptr : found->second.get();
}

std::optional<NodeId> Engines::pilot_behind(std::string_view key) const {
  const AttemptId ticket{parse_integer<std::uint64_t>(split(key, '.').front()).value_or(0)};
  const sched::Host* pilot = core::pilot_with(the_.driver.state(), ticket);
  if (pilot == nullptr) return std::nullopt;
  const std::string own = engines::Tags(secret_, pilot->enrolment.engine).key_of(ticket);
  return same_secret(key, own) ? std::optional(pilot->id) : std::nullopt;
}

}  // namespace sheaf::site
