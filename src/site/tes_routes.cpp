#include "site/tes_routes.h"

#include <boost/json.hpp>

#include "base/enum.h"
#include "base/text.h"
#include "formats/tes_job.h"
#include "formats/values.h"
#include "model/execution.h"
#include "site/tes_views.h"

namespace sheaf::site {
namespace {

namespace json = boost::json;

constexpr std::int64_t kUsualPage = 256;
constexpr std::int64_t kLargestPage = 2047;
constexpr std::string_view kStates =
    "UNKNOWN QUEUED INITIALIZING RUNNING PAUSED COMPLETE EXECUTOR_ERROR SYSTEM_ERROR CANCELED "
    "PREEMPTED CANCELING";

Result<TesView> view_in(const Call& call) {
  const auto view = named<TesView>(lower(call.parameter("view").value_or("minimal")));
  if (!view) return invalid("view must be MINIMAL, BASIC or FULL");
  return *view;
}

Result<TesFilter> filter_in(const Call& call) {
  constexpr auto kLast = std::numeric_limits<std::int64_t>::max();
  TesFilter filter{call.parameter("name_prefix").value_or(""),
                   upper(call.parameter("state").value_or(""))};
  if (!filter.state.empty() && !is_one_of(filter.state, kStates))
    return invalid(in_quotes(filter.state) + " is not a state");
  const bool is_first = call.parameter("page_token").value_or("").empty();
  filter.before =
      static_cast<JobId>(is_first ? kLast : SHEAF_TRY(call.number("page_token")).value_or(0));
  filter.page_size = SHEAF_TRY(call.number("page_size", kLargestPage)).value_or(0);
  if (filter.page_size == 0) filter.page_size = kUsualPage;
  std::vector<std::string> keys;
  std::vector<std::string> values;
  for (const auto& [name, value] : call.exchange->request.parameters) {
    if (name == "tag_key") keys.push_back(value);
    if (name == "tag_value") values.push_back(value);
  }
  if (values.size() > keys.size()) return invalid("a tag_value needs a tag_key");
  values.resize(keys.size());
  for (std::size_t at = 0; at < keys.size(); ++at) filter.tags[keys[at]] = values[at];
  return filter;
}

}  // namespace

std::vector<Route> TesRoutes::routes() {
  const std::string base = "/ga4gh/tes/v1";
  const std::vector roles{Role::user, Role::tes};
  return {
      {"GET", base + "/service-info", roles, std::bind_front(&TesRoutes::describe, this)},
      {"GET", base + "/tasks", roles, std::bind_front(&TesRoutes::list, this)},
      {"POST", base + "/tasks", roles, std::bind_front(&TesRoutes::create, this)},
      {"GET", base + "/tasks/{name}", roles, std::bind_front(&TesRoutes::get, this)},
      {"POST", base + "/tasks/{name}:cancel", roles, std::bind_front(&TesRoutes::cancel, this)}};
}

Result<void> TesRoutes::describe(const Call& call) const {
  json::array storage{"http://", "https://"};
  if (!call.actor.user.is_guest()) storage.emplace_back("file:///");
  const std::string& url = settings_.portal.url;
  const json::object info{
      {"id", "sheaf." + settings_.name},
      {"name", "Sheaf site " + settings_.name},
      {"type", json::object{{"group", "org.ga4gh"}, {"artifact", "tes"}, {"version", "1.1.0"}}},
      {"organization",
       json::object{{"name", settings_.name},
                    {"url", url.empty() ? "http://" + call.exchange->request.host : url}}},
      {"version", SHEAF_VERSION},
      {"storage", std::move(storage)},
      {"tesResources_backend_parameters",
       json::array(kBackendParameters.begin(), kBackendParameters.end())}};
  call.exchange->respond({.body = as_utf8(json::serialize(info))});
  return {};
}

Result<void> TesRoutes::create(const Call& call) {
  const User& user = call.actor.user;
  const Identity login = gate_.identity_of({.actor = call.actor});
  Submission job =
      SHEAF_TRY(tes::read<tes::Task>(call.exchange->request.body).and_then([&](tes::Task task) {
        return job_for(std::move(task),
                       {"HOME=" + login.home, "USER=" + user.name, "LOGNAME=" + user.name,
                        std::string("PATH=") + kUsualPath});
      }));
  if (!job.program.luggage && user.is_guest())
    return fail(ErrorCode::forbidden, "a guest has no files at this site",
                "use http or https URLs, and images from a registry");
  Call own = call;
  own.reword = [](const std::string& receipt) {
    return tes::text_of(
        tes::Task{.id = from_json<Receipt>(receipt).value_or(Receipt{}).job.id.text()});
  };
  if (!job.program.luggage) return commands_.submit_job(own, std::move(job));

  // The lease keeps the empty tree until the job is on its way.
  const auto lease = std::make_shared<Depot::Lease>(storage_.depot(), user);
  storage_.crew().run(
      "checks " + key_of(user), [lease] { return lease->blobs().put(to_json(Tree{})); },
      [this, own, lease, job = std::move(job)](const Result<Digest>& tree) mutable {
        const Result<void> taken = tree.and_then([&](const Digest& inputs) {
          if (job.program.luggage) job.program.luggage->inputs = inputs;
          return commands_.submit_job(own, std::move(job));
        });
        if (!taken) own.refuse(taken.error());
      });
  return {};
}

Result<void> TesRoutes::get(const Call& call) {
  const TesView view = SHEAF_TRY(view_in(call));
  queries_.answer_from(call, [user = call.actor.user, id = call.word, view](store::Reader& reader) {
    return tes_task(reader, user, id, view).map(tes::text_of<tes::Task>);
  });
  return {};
}

Result<void> TesRoutes::list(const Call& call) {
  const TesView view = SHEAF_TRY(view_in(call));
  const TesFilter filter = SHEAF_TRY(filter_in(call));
  queries_.answer_from(
      call, [user = call.actor.user, filter, view](store::Reader& reader) -> Result<std::string> {
        return tes::text_of(tes_page(reader, user, filter, view));
      });
  return {};
}

Result<void> TesRoutes::cancel(const Call& call) {
  const tes::Task task = SHEAF_TRY(archive_.read([&](store::Reader& reader) {
    return tes_task(reader, call.actor.user, call.word, TesView::minimal);
  }));
  Call own = call;
  own.ref = SHEAF_TRY(TaskRef::parse(task.id));
  own.reword = [](const std::string& /*receipt*/) { return "{}"; };
  own.exchange->request.body.clear();
  Result<void> taken = commands_.control(own, Action::cancel);
  // Clients cancel whatever they have not yet seen end.
  if (taken || taken.error().code != ErrorCode::conflict) return taken;
  call.exchange->respond({.body = "{}"});
  return {};
}

}  // namespace sheaf::site
