#include "site/route_manual.h"

#include "model/batch.h"
#include "model/file_views.h"
#include "model/monitoring.h"
#include "model/node_control.h"
#include "model/policy_views.h"
#include "model/portal.h"
#include "model/report.h"
#include "model/reservation_views.h"
#include "model/task_list.h"
#include "model/views.h"
#include "model/workflow.h"

namespace sheaf::site {
namespace {

template <class T>
constexpr Body kList = kJson<std::vector<T>>;
constexpr Body kText{"text/plain", schema_of<std::string>};
constexpr Body kBytes{"application/octet-stream", schema_of<std::string>};
constexpr Body kObject{"application/json",
                       [](json::object& /*known*/) { return json::object{{"type", "object"}}; }};

// clang-format off
constexpr auto kManuals = std::to_array<RouteManual>({
  {"GET /v1/site", "The site's name, version and notices", kJson<SiteView>},
  {"POST /v1/site/wind-down", "Cancel the running jobs, and start no more", kList<TaskRef>},
  {"GET /v1/me", "Who the caller is", kJson<Identity>},
  {"GET /v1/routes", "Every route, with the roles that may call it", kList<RouteView>},
  {"GET /v1/openapi.json", "This description", kObject},

  {"POST /v1/jobs", "Submit a job, which is on disk by the answer", kJson<Receipt>, kJson<Submission>},
  {"POST /v1/batches", "Submit up to 10,000 separate jobs, each taken or refused by itself", kJson<BatchReceipt>, kJson<Batch>},
  {"POST /v1/workflows", "Submit a workflow, whole or not at all", kJson<Receipt>, kJson<Workflow>},
  {"GET /v1/jobs", "Jobs, by default the oldest first of those that have not ended", kList<JobView>, {},
   "all state user name search order after offset limit"},
  {"GET /v1/job-count", "How many jobs would be listed", kJson<JobCount>, {}, "all state user name search after"},
  {"POST /v1/task-list", "Jobs, with a row for each task that has started", kJson<TaskPage>, kJson<TaskQuery>},
  {"GET /v1/jobs/{id}", "A job or a task, with its story", kJson<JobDetail>},
  {"GET /v1/jobs/{id}/children", "The jobs that a job has submitted, the oldest first", kList<JobView>, {}, "after limit"},
  {"GET /v1/jobs/{id}/states", "An array's tasks by their states", kList<TaskGroup>},
  {"GET /v1/jobs/{id}/tasks", "A record for each task", kList<JobView>, {}, "state from/task skip limit"},
  {"GET /v1/jobs/{id}/logs", "The paths that each started task writes to", kList<LogFiles>, {}, "from/task skip limit"},
  {"GET /v1/jobs/{id}/log", "Up to 256 KiB of one task's log", kJson<LogSlice>, {}, "stream offset/bytes"},
  {"GET /v1/jobs/{id}/why", "Why a job waits, or how it ended", kJson<Explanation>},
  {"GET /v1/jobs/{id}/wait", "A job's record, once it has ended or the time is up", kJson<JobView>, {}, "timeout_ms progress"},
  {"GET /v1/jobs/{id}/files", "The names and sizes of a portable job's results", kJson<ResultList>},
  {"GET /v1/jobs/{id}/results", "A portable job's results, by the transfer protocol"},
  {"GET /v1/jobs/{id}/console", "An interactive job's streams"},
  {"POST /v1/jobs/{id}/snapshot", "Have running tasks send their results so far", kJson<SnapshotReceipt>},
  {"POST /v1/jobs/{id}/download", "A path at the portal for one result, or for all", kJson<DownloadLink>, kJson<DownloadRequest>},
  {"POST /v1/jobs/{id}/update", "Change a job's request", kJson<ControlReceipt>, kJson<ControlOptions>},
  {"POST /v1/jobs/{id}/*", "a job or a task", kJson<ControlReceipt>, kJson<ControlOptions>},
  {"POST /v1/plan", "Each site's offer for a job, best first", kList<OfferView>, kJson<PlanRequest>},
  {"POST /v1/seal", "What a caller needs to seal a job", kJson<SealKit>, kJson<SealRequest>},

  {"POST /v1/files", "Send a job's inputs, by the transfer protocol"},
  {"GET /v1/files", "What the site keeps for the caller", kJson<StorageView>},
  {"POST /v1/files/clear", "Remove what the caller's ended jobs have left", kJson<StorageView>},
  {"POST /v1/blobs", "Upload a part of a file", kJson<Piece>, kBytes},
  {"POST /v1/drafts", "Read uploaded files as `sheaf submit` would", kJson<DraftView>, kJson<DraftRequest>},
  {"GET /v1/applications", "The site's application forms", kList<Form>},
  {"GET /v1/downloads/{name}", "Download a result, once", kBytes},

  {"GET /v1/nodes", "The nodes", kList<NodeView>},
  {"GET /v1/nodes/{name}", "A node, with its tasks and attributes", kJson<NodeDetail>},
  {"POST /v1/nodes/{name}/*", "a node", kJson<NodeReceipt>, kJson<NodeOptions>},
  {"GET /v1/sites", "This site and its peers", kList<PeerView>},
  {"GET /v1/sites/{name}", "This site or one of its peers", kJson<PeerView>},
  {"POST /v1/sites", "Become a peer of another site", kJson<PeerView>, kJson<Peering>},
  {"POST /v1/sites/{name}/remove", "Remove a peer", kJson<PeerView>, kJson<PeerRemoval>},
  {"GET /v1/weather", "The sites, with their pools and the traffic to them", kList<SiteWeather>},

  {"GET /v1/queues", "The queues, and who waits in them", kList<QueueView>},
  {"GET /v1/shares", "Fair share, pools and limits", kJson<SharesView>},
  {"POST /v1/policy/reload", "Take the policy that `sheaf policy reload` has checked", kJson<SharesView>},
  {"GET /v1/allocations", "Projects and their balances", kList<AllocationView>},
  {"POST /v1/reservations", "Ask for a reservation", kJson<ReservationView>, kJson<ReservationRequest>},
  {"GET /v1/reservations", "The reservations", kList<ReservationView>, {}, "all"},
  {"GET /v1/reservations/{name}", "A reservation, with its parts", kJson<ReservationView>},
  {"POST /v1/reservations/{name}/accept", "Accept an offer of a reservation", kJson<ReservationView>, {}, "site/offer"},
  {"POST /v1/reservations/{name}/cancel", "Cancel a reservation", kJson<ReservationView>},

  {"GET /v1/report", "What was used in a period", kJson<Report>, {},
   "from until by utc_offset_s user group project queue pool owner site home"},
  {"GET /v1/report/attempts", "The attempts that ended in a period", kJson<UsePage>, {},
   "from until after/page user group project queue pool owner site home"},
  {"GET /v1/report/series", "The site's capacity and load over a period", kList<SeriesPoint>, {}, "from until points pool"},
  {"GET /v1/history", "Ended attempts, as the simulator replays them", kJson<PastJobs>, {}, "since after/attempt"},
  {"GET /metrics", "Figures for Prometheus", kText},
  {"GET /v1/doctor", "What is amiss, and how to mend it", kList<Finding>},
  {"GET /v1/audit", "Who has changed what, newest first", kList<AuditEntry>, {}, "since user action before limit"},
  {"GET /v1/subscriptions", "The caller's subscriptions", kList<SubscriptionView>},
  {"POST /v1/subscriptions", "Subscribe to events", kJson<SubscriptionView>, kJson<Subscription>},
  {"POST /v1/subscriptions/{name}/remove", "End a subscription", kJson<SubscriptionView>},

  {"GET /v1/users", "The site's users", kList<UserView>},
  {"POST /v1/users/{name}/*", "a user", kJson<UserView>},
  {"GET /v1/tokens", "The tokens that can still be used", kList<InvitationView>},
  {"POST /v1/tokens", "Make a token", kJson<InvitationView>, kJson<Invitation>},
  {"POST /v1/tokens/{name}/withdraw", "Withdraw a token", kJson<InvitationView>},
  {"POST /v1/join", "Trade a token for a certificate", kJson<Grant>, kJson<Application>},
  {"POST /v1/renew", "Trade a certificate for a new one", kJson<Grant>, kJson<Application>},
  {"POST /v1/portal/link", "A link that signs the caller in to the portal, once", kJson<PortalLink>},
  {"GET /v1/sign-in", "The ways to sign in", kJson<SignInWays>},
  {"POST /v1/sign-in", "Trade a link's code or a password for a session", kJson<SessionView>, kJson<SignIn>},
  {"POST /v1/sign-out", "End the session", kObject},
  {"POST /v1/login", "Trade a password for a user's token", kJson<InvitationView>, kJson<SignIn>},

  {"GET /ga4gh/tes/v1/service-info", "GetServiceInfo, as in GA4GH TES 1.1", kObject},
  {"GET /ga4gh/tes/v1/tasks", "ListTasks", kObject, {}, "name_prefix state/tes tag_key tag_value page_size page_token view"},
  {"POST /ga4gh/tes/v1/tasks", "CreateTask", kObject, kObject},
  {"GET /ga4gh/tes/v1/tasks/{name}", "GetTask", kObject, {}, "view"},
  {"POST /ga4gh/tes/v1/tasks/{name}:cancel", "CancelTask", kObject},
  {"GET /v1/link", "An agent's link"},
  {"POST /v1/link/wind-down", "Cancel the jobs on the calling node", kList<TaskRef>},
  {"POST /v1/link/leave", "Remove the calling node", kJson<NodeReceipt>, kJson<NodeOptions>},
  {"GET /v1/attempts/{name}/inputs", "An attempt's inputs, for its node"},
  {"POST /v1/attempts/{name}/results", "An attempt's results, from its node", {}, {}, "snapshot"},
  {"GET /v1/peer/link", "A peer's link"},
  {"GET /v1/peer/channel", "A further connection of a peer's", {}, {}, "errand ticket call"},
});

constexpr auto kParameters = std::to_array<ParameterManual>({
  {"action", "string", "Only this action, such as `token.make`, or those of its kind, such as `token`"},
  {"after", "integer", "Only jobs with a higher id. With `order=newest`, page by `offset` instead"},
  {"after/attempt", "integer", "The `next` of the page before"},
  {"after/page", "string", "The `next` of the page before"},
  {"all", "boolean", "Also those that have ended"},
  {"before", "integer", "Only entries with a lower id"},
  {"by", "string", "What to add up by, with commas between, as for `sheaf report --by`"},
  {"call", "integer", "The number of the peer's request for this connection"},
  {"errand", "string", "What the connection is for"},
  {"from", "string", "The period's start, in RFC 3339"},
  {"from/task", "integer", "The first task's index"},
  {"group", "string", "Only this group's"},
  {"home", "string", "Only jobs submitted at this site"},
  {"limit", "integer", "The most to give, up to 1,000"},
  {"name", "string", "Only jobs whose name fits this pattern, with * and ?"},
  {"name_prefix", "string", "As in TES"},
  {"offset", "integer", "How many to pass over"},
  {"offset/bytes", "integer", "The first byte's place"},
  {"order", "string", "`newest` for the newest first"},
  {"owner", "string", "Only what ran in pools that this group owns"},
  {"page_size", "integer", "As in TES"},
  {"page_token", "string", "As in TES"},
  {"points", "integer", "Into how many steps to cut the period, up to 1,000"},
  {"pool", "string", "Only this pool's"},
  {"progress", "integer", "Also answer once the job's attempts and ended tasks no longer add up to this"},
  {"project", "string", "Only this project's"},
  {"queue", "string", "Only this queue's"},
  {"search", "string", "An id, or part of a job's name or user, in any letter case"},
  {"since", "string", "Only from this time on, in RFC 3339"},
  {"site", "string", "Only what ran at this site"},
  {"site/offer", "string", "The site whose offer to accept"},
  {"skip", "string", "Indices to leave out, as `1-90,95`"},
  {"snapshot", "string", "Given for results so far"},
  {"state", "string", "Only these states, with commas between"},
  {"state/tes", "string", "As in TES"},
  {"stream", "string", "`output` or `error`"},
  {"tag_key", "string", "As in TES"},
  {"tag_value", "string", "As in TES"},
  {"ticket", "integer", "The attempt's id at its home"},
  {"timeout_ms", "integer", "The longest to wait"},
  {"until", "string", "The period's end, in RFC 3339; by default now"},
  {"user", "string", "Only this user's"},
  {"utc_offset_s", "integer", "The time zone in which days and months begin"},
  {"view", "string", "As in TES"},
});
// clang-format on

}  // namespace

RouteManual manual_of(std::string_view method, std::string_view path) {
  const std::string route = fmt::format("{} {}", method, path);
  const std::string any = route.substr(0, route.rfind('/')) + "/*";
  const auto* const found = std::ranges::find_if(
      kManuals, [&](const RouteManual& it) { return it.route == route || it.route == any; });
  return found == kManuals.end() ? RouteManual{} : *found;
}

ParameterManual parameter_called(std::string_view key) {
  const auto* const found = std::ranges::find(kParameters, key, &ParameterManual::key);
  return found == kParameters.end() ? ParameterManual{key, "string"} : *found;
}

}  // namespace sheaf::site
