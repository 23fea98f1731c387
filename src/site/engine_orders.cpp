#include "site/engine_orders.h"

#include <fmt/core.h>

#include "agent/access.h"
#include "agent/pilot.h"
#include "base/json.h"
#include "base/posix.h"
#include "base/text.h"
#include "core/directions.h"
#include "engines/premises.h"
#include "engines/tes_client.h"
#include "formats/shell_text.h"
#include "model/execution.h"
#include "model/stand_ins.h"
#include "porter/berth.h"
#include "porter/posting.h"
#include "site/briefing.h"

namespace sheaf::site {
namespace {

// A node's disk is the limit, since its cache lasts no longer than the engine's job.
constexpr std::int64_t kWholeDiskMib = std::int64_t{1} << 30;

}  // namespace

Result<EngineOrders> EngineOrders::make(const EngineSettings& settings, const SiteFacts& facts,
                                        engines::Tags tags) {
  User stand_in = facts.owner;
  if (facts.owner.uid == 0 || !settings.user.empty()) {
    const std::string name = settings.user.empty() ? "nobody" : settings.user;
    const auto uid = Directory::uid_of(name);
    if (uid.value_or(0) == 0 || (uid != facts.owner.uid && !facts.acts_for_others())) {
      return invalid(
          fmt::format("engine {} cannot run jobs as {}", settings.name, in_quotes(name)),
          "its `user` must be an account other than root, and one that the site can use");
    }
    stand_in = Directory::user_of(uid.value_or(0));
  }
  return EngineOrders(settings, facts, std::move(tags), std::move(stand_in));
}

EngineOrders::EngineOrders(EngineSettings settings, SiteFacts facts, engines::Tags tags,
                           User stand_in)
    : settings_(std::move(settings)),
      facts_(std::move(facts)),
      tags_(std::move(tags)),
      stand_in_(std::move(stand_in)) {
  engines::RealCommands unused({}, {});
  allocation_ = engines::make_engine(settings_.kind, unused)->allocation();
}

User EngineOrders::user_of(std::uint32_t uid) const {
  const Account& account = directory_->account(uid);
  if (!account.open) return Directory::user_of(uid);
  return {.name = account.name, .uid = uid, .gid = account.gid};
}

Accounts EngineOrders::accounts_for(std::uint32_t uid) const {
  // Its token is the site's, and no user's deputy may see that.
  if (is_tes()) return {stand_in_, stand_in_, stand_in_};
  const User& owner = facts_.owner;
  const bool has_own = uid < User::kFirstGuest && facts_.acts_for_others() && uid != 0;
  const User user = uid == owner.uid ? owner : has_own ? user_of(uid) : stand_in_;
  // HTCondor runs nothing as root.
  const bool is_demoted = user.uid == 0 && !traits_of(settings_.kind).runs_as_root;
  return {is_demoted ? stand_in_ : user, user, owner.uid == 0 ? owner : user};
}

std::string EngineOrders::folder_of(const User& runner, const std::string& tag) const {
  return engines::jobs_folder(settings_.spool) + "/" + tags_.of_account(runner.uid) + "/" + tag;
}

Result<engines::Prepare> EngineOrders::prepare(const AttemptRecord& attempt, const Policy& policy,
                                               store::Archive& archive, const std::string& tag,
                                               const std::string& programs) const {
  const User runner = accounts_for(attempt.lodging.value_or(Lodging{}).uid).runner;
  engines::Prepare errand{.folder = folder_of(runner, tag), .order = {.allocation = allocation_}};
  spool::Order& order = errand.order;
  if (find_named(attempt.request.attributes, kUsesStandIns) != nullptr)
    order.allocation.passed = order.allocation.dropped = {};
  AttemptRecord anywhere = attempt;
  const std::string token = random_token();
  for (int node = 0; node < attempt.request.nodes; ++node) {
    order.stand_ins.push_back(fmt::format("node{}x{}", node, token));
  }
  anywhere.nodes = is_tes() ? std::vector{std::string(engines::kTesNode)} : order.stand_ins;
  if (is_tes()) errand.service = settings_.tes;

  keeper::Setup setup{.grace = settings_.kill_grace};
  link::Launch launch = SHEAF_TRY(archive.read([&](store::Reader& reader) -> Result<link::Launch> {
    const Briefing briefing = brief(reader, attempt.job);
    setup.payload = reader.payload(attempt.job);
    return launch_of(briefing, anywhere,
                     assignment_of(reader, briefing, anywhere, facts_.site).invocation, policy);
  }));
  if (attempt.request.all_memory) launch.limits.memory_mib.reset();
  order.start = {.tenancy = {attempt.id, attempt.job},
                 .invocation = std::move(launch.invocation),
                 .limits = launch.limits,
                 .orders = launch.orders};

  order.start.invocation.containers.runtime = settings_.container_runtime;
  if (order.start.invocation.luggage) {
    errand.inputs = folder_of(runner, tags_.of_inputs(attempt.job));
    setup.porter = programs + "/sheafd";
    setup.posting =
        to_json(porter::Posting{.cache_mib = kWholeDiskMib,
                                .user = "own",
                                .environment = std::exchange(setup.payload.environment, {}),
                                .software = settings_.software,
                                .may_use_web = settings_.network != Network::none,
                                .spooled_inputs = errand.inputs,
                                .spooled_results = spool::Folder(errand.folder).results()});
    order.start.sandbox = SHEAF_TRY(agent::sandbox_for(
        {{.network = settings_.network}, settings_.software, {facts_.home, settings_.spool}},
        attempt.request.software));
    order.must_confine = launch.user.is_guest() && !settings_.unconfined;
    const porter::Berth berth("", attempt.id);
    order.logs = {berth.log(false), berth.log(true)};
  }
  order.start.setup = std::move(setup);
  return errand;
}

engines::Prepare EngineOrders::prepare(const NodeRecord& node, const std::string& tag,
                                       const std::string& programs) const {
  const Pilot pilot = node.pilot.value_or(Pilot{});
  const spool::Folder folder(folder_of(accounts_for(pilot.uid).runner, tag));
  const agent::PilotBrief brief{.site = facts_.doorway,
                                .key = tags_.key_of(pilot.ticket),
                                .node = {.name = node.spec.name,
                                         .cpus = pilot.request.cpus(),
                                         .gpus = std::vector<std::string>(),
                                         .cgroups = false,
                                         .kill_grace = settings_.kill_grace,
                                         .attributes = settings_.attributes,
                                         .software = settings_.software,
                                         .benchmarks = settings_.benchmarks,
                                         .network = settings_.network,
                                         .unconfined = settings_.unconfined,
                                         .container_runtime = settings_.container_runtime,
                                         .cache_mib = kWholeDiskMib},
                                .secrets = {facts_.home, settings_.spool},
                                .time = pilot.request.time.value_or(Seconds{}),
                                .patience = settings_.pilots.idle};
  const keeper::Setup setup{
      .payload = {to_json(brief), {std::string("PATH=") + kUsualPath, "SHEAF_HOME=" + facts_.home}},
      .grace = settings_.kill_grace};
  return {.folder = folder.path(),
          .order = {.start = {.setup = setup,
                              .tenancy = {pilot.ticket},
                              .invocation = {.label = node.spec.name,
                                             .interpreter = {programs + "/sheafd", "pilot"},
                                             .directory = "/",
                                             .output = folder.log(),
                                             .append = true},
                              .orders = {pilot.request.time}},
                    .allocation = {.nodes = allocation_.nodes}}};
}

engines::Command EngineOrders::submit(const core::SiteState& state, NodeId engine, AttemptId id,
                                      const sched::Profile& job, const Resources& each,
                                      const std::string& tag, const std::string& programs) const {
  core::Directions directions = core::directions_for(state, engine, job, id, wall_clock());
  const spool::Folder folder(folder_of(accounts_for(job.uid).runner, tag));
  const Request& asked = job.request;
  engines::Command errand = command(engines::Verb::submit, {.tag = tag});
  errand.start_by = directions.start_by;
  errand.ticket = {.tag = tag,
                   .command = fmt::format("exec {} --spool {} >>{} 2>&1",
                                          shell_quoted(programs + "/sheaf-keeper"),
                                          shell_quoted(folder.path()), shell_quoted(folder.log())),
                   .request = {.nodes = asked.nodes,
                               .ranks = asked.ranks,
                               .cpus_per_rank = asked.cpus_per_rank,
                               .memory_mib = asked.memory_mib,
                               .gpus = asked.gpus,
                               .tmp_mib = asked.tmp_mib,
                               .time = asked.time,
                               .exclusive = asked.exclusive,
                               .all_memory = asked.all_memory},
                   .each = each,
                   .gpu_model = std::move(directions.gpu_model),
                   .target = std::move(directions.target),
                   .only = std::move(directions.only),
                   .never = std::move(directions.never),
                   .folder = folder.path()};
  if (const sched::Slot* slot = state.kept_slot(job.slot))
    errand.ticket.reservation = slot->engine_id;
  return errand;
}

engines::Command EngineOrders::command(engines::Verb verb, engines::Handle job) const {
  return {.kind = settings_.kind,
          .timeout = settings_.timeout,
          .verb = verb,
          .job = std::move(job),
          .service = engines::with_token(settings_.tes)};
}

engines::Follow EngineOrders::follow(engines::Handle task, bool has_ended) const {
  return {folder_of(stand_in_, task.tag), engines::with_token(settings_.tes), settings_.timeout,
          std::move(task), has_ended};
}

}  // namespace sheaf::site
