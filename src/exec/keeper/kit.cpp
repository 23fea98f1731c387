#include "exec/keeper/kit.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/json.h"
#include "base/process.h"
#include "base/text.h"
#include "exec/kernel_files.h"
#include "exec/ranks/own_layout.h"
#include "exec/words.h"

namespace sheaf::keeper {
namespace {

// So that a job which this one submits can leave them out.
void list_names(Guidance& guidance) {
  std::string names = "SHEAF_JOB_VARIABLES=";
  for (const auto* variables : {&guidance.rules, &guidance.advice}) {
    for (const std::string& variable : *variables) names.append(name_in(variable)).push_back(' ');
  }
  guidance.rules.push_back(std::move(names));
}

}  // namespace

void Kit::seat(const Start& program) {
  seat_ = program.invocation.seat;
  is_private_ = program.sandbox && program.sandbox->isolation != Isolation::none;
  layout_ = {
      .cpus_per_rank = seat_.cpus_per_rank, .cores = program.tenancy.cores, .host = host_name()};
  if (std::ssize(layout_.cores) < std::int64_t{seat_.ranks_here()} * seat_.cpus_per_rank)
    layout_.cores.clear();
  topology_ = seat_.ranks > 1 ? confined_topology(text_of(setup_.topology), layout_.cores) : "";
  layout_.has_topology = !topology_.empty();
  layout_.roster = {
      {.node = seat_.name, .ranks = seat_.ranks_here(), .pinned = layout_.has_topology}};
}

Result<void> Kit::set_roster(Roster roster) {
  Layout layout = layout_;
  layout.roster = SHEAF_TRY(settled(std::move(roster)));
  const auto own = std::ranges::equal_range(layout.roster, seat_.part, {}, &Contact::part);
  if (std::ssize(own) != seat_.nodes) return invalid("the list of its nodes is not its own");
  layout.self = static_cast<int>(own.begin() - layout.roster.begin()) + seat_.node;
  layout_ = std::move(layout);
  return seat_.node > 0 ? write_files() : Result<void>();
}

Result<void> Kit::prepare(const Start& start, Fittings& fittings) {
  const Seat& given = start.invocation.seat;
  if (given.name.empty()) return {};
  if (!given.musters()) seat(start);
  Guidance& guidance = fittings.guidance;
  // Most tasks have one CPU, and files would take them longer than they run.
  if (given.ranks == 1 && given.cpus_per_rank == 1 && !given.musters() && !start.sandbox) {
    guidance = guidance_alone();
  } else {
    const Places places = places_of(folder_, start.sandbox);
    layout_.tmp = places.tmp;
    if (!falls_) SHEAF_TRY(make(keeper_place(start.sandbox)));
    SHEAF_TRY(write_files());
    guidance = guidance_for(layout_, places.kit);
    fittings.tools = places.kit + "/bin";
  }
  // Open MPI passes over the loopback, and keeps its shared memory where Landlock forbids it.
  if (start.sandbox && !start.sandbox->network)
    guidance.advice.emplace_back("OMPI_MCA_oob_tcp_if_include=lo");
  if (start.sandbox && !start.sandbox->has_own_root())
    guidance.advice.push_back("OMPI_MCA_btl_vader_backing_directory=" + layout_.tmp);
  // Whoever submits a job as root means it to run as root.
  if ((setup_.account ? setup_.account->uid : geteuid()) == 0) {
    guidance.advice.insert(
        guidance.advice.end(),
        {"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "PVM_ALLOW_ROOT=1"});
  }
  list_names(guidance);
  return {};
}

Result<void> Kit::make(const std::string& keeper) {
  const std::string bin = folder_.kit() + "/bin";
  SHEAF_TRY(make_folder(folder_.kit(), 0711));
  SHEAF_TRY(make_folder(bin, 0755));
  const std::string falls = folder_.kit().append(kFallsFile);
  if (symlink(keeper.c_str(), (bin + "/sheaf").c_str()) != 0 ||
      symlink(keeper.c_str(), (bin + "/sheaf-rsh").c_str()) != 0 ||
      mkfifo(falls.c_str(), 0600) != 0) {
    return os_error("cannot fill " + printable(folder_.kit()));
  }
  // As a writer too, so that it never reads as ended.
  falls_ = SHEAF_TRY(open_file(falls, O_RDWR | O_NONBLOCK));
  return give_to(setup_.account, falls);
}

Result<void> Kit::write_files() {
  Layout shown = layout_;
  for (Contact& contact : shown.roster) {
    if (!is_private_) contact.key.clear();
  }
  std::map<std::string, std::string> files = host_files(shown);
  files[std::string(kLayoutFile.substr(1))] = to_json(shown);
  if (shown.has_topology) files["topology"] = topology_;
  for (auto& [name, text] : files) {
    if (written_[name] == text) continue;
    SHEAF_TRY(write_for(setup_.account, folder_.kit() + "/" + name, text, 0400));
    written_[name] = std::move(text);
  }
  return {};
}

}  // namespace sheaf::keeper
