#include "site/observatory.h"

#include "broker/survey.h"
#include "site/audit.h"
#include "site/examination.h"

namespace sheaf::site {

Observatory::Observatory(const Parts& parts, const Home& home)
    : the_(parts),
      chronicle_(parts.loop, parts.driver),
      reports_(parts.loop, parts.driver, chronicle_, home.database(), parts.settings.name),
      post_(parts.loop, parts.driver, home.database(), parts.settings),
      notifier_(parts.driver, parts.gate, parts.settings.notify),
      lookout_(parts.loop, parts.driver, notifier_, home, parts.settings),
      metrics_(parts.driver, post_) {}

Result<void> Observatory::load() {
  return the_.archive.read([this](store::Reader& reader) -> Result<void> {
    store::Tidings tidings = reader.tidings();
    notifier_.load(tidings.subscriptions());
    lookout_.load(tidings.alarms());
    for (const std::string& destination : tidings.destinations()) post_.expect(destination);
    return {};
  });
}

void Observatory::close() {
  const std::vector<Sample> samples = chronicle_.open_samples();
  std::vector<Change> last(samples.begin(), samples.end());
  // A site that never runs for long enough would otherwise never thin them.
  last.emplace_back(Thinning{wall_clock()});
  the_.driver.record_last(std::move(last));
}

void Observatory::noticed(const Change& change) {
  if (const auto* event = std::get_if<Event>(&change)) notifier_.hear(*event);
}

void Observatory::stored(std::span<const Change> changes) {
  for (const Change& change : changes) {
    if (const auto* use = std::get_if<UseRecord>(&change)) metrics_.count(*use);
    if (const auto* notice = std::get_if<NoticeRecord>(&change)) post_.expect(notice->destination);
    const auto* sent = std::get_if<NoticesSent>(&change);
    if (sent != nullptr && sent->last == NoticesSent::kAll) post_.hurry(sent->destination);
  }
  chronicle_.stirred();
  lookout_.stirred();
}

std::vector<Route> Observatory::routes() {
  std::vector<Route> all{
      audit_route(the_.archive),
      {"GET", "/v1/doctor", {Role::user}, std::bind_front(&Observatory::examine_site, this)},
      {"GET",
       "/v1/weather",
       {Role::user},
       [this](const Call& call) {
         call.answer<std::vector<SiteWeather>>(weather());
         return Result<void>();
       }},
      {"GET", "/metrics", {Role::user}, [this](const Call& call) {
         call.exchange->respond(metrics());
         return Result<void>();
       }}};
  for (const auto& more : {reports_.routes(), notifier_.routes()})
    all.insert(all.end(), more.begin(), more.end());
  return all;
}

net::Response Observatory::metrics() {
  return {.body = metrics_.text(weather()), .type = "text/plain; version=0.0.4; charset=utf-8"};
}

std::vector<SiteWeather> Observatory::weather() {
  const core::SiteState& state = the_.driver.state();
  std::vector<SiteWeather> sites;
  for (PeerView& view : the_.peerage.views()) sites.push_back({std::move(view)});
  sites.front().pools = broker::pools_of(state.hosts, wall_clock());
  for (const auto& [id, peer] : state.grid.peers) {
    SiteWeather& site =
        *std::ranges::find(sites.begin() + 1, sites.end(), peer.name, &SiteWeather::name);
    if (peer.heard) site.pools = peer.heard->pools;
    const auto odometer = the_.ferry.odometer_of(id);
    site.sent_bytes = odometer->sent;
    site.received_bytes = odometer->received;
  }
  return sites;
}

Result<void> Observatory::examine_site(const Call& call) {
  // Other people's addresses, and a check that reads the whole store, are for administrators.
  const bool is_admin = call.actor.admin;
  std::vector<Finding> findings = examine(the_.driver, the_.settings, lookout_.troubles(),
                                          is_admin ? post_.troubles() : std::vector<std::string>());
  if (!is_admin) {
    call.answer<std::vector<Finding>>(std::move(findings));
    return {};
  }
  reports_.read(
      call,
      [](store::Reader& reader) -> Result<void> {
        const auto flaw = reader.flaw();
        return flaw ? invalid("its file is damaged: " + *flaw) : Result<void>();
      },
      [call, findings](const Result<void>& sound) mutable {
        if (!sound)
          findings.push_back(
              {Severity::fault, "store", sound.error().message,
               "stop the site, and restore site.db from a copy or with sqlite3's .recover"});
        call.answer<std::vector<Finding>>(std::move(findings));
      });
  return {};
}

}  // namespace sheaf::site
