// The options of the stand-ins that list and control jobs, one word on each line. The first names
// the command. Those that submit are in jobs_fuzz.cpp.

#include <map>

#include "base/text.h"
#include "cli/shims/jobs.h"
#include "fuzz.h"

// In place of the library's, a client whose site always has the same jobs.
namespace sheaf::cli {
namespace {

constexpr std::string_view kRows = R"({"rows":[
    {"id":"1","name":"a b","user":"ana","queue":"main","state":"running","nodes":["c1","c2"],
     "start_time":"2027-01-01T00:00:00Z","request":{"time_s":60,"memory_mib":100}},
    {"id":"2_1","user":"ana","state":"pending","indices":"1-9:2","throttle":2},
    {"id":"3","user":"bo","state":"failed","exit_code":137,"usage":{},"command":["true"]}]})";

const std::map<std::string_view, std::string_view> kAnswers{
    {"/v1/task-list", kRows},
    {"/v1/jobs", R"([{"id":"1"}])"},
    {"/v1/nodes", R"([{"name":"c1","pool":"default"}])"},
    {"/v1/queues", R"([{"name":"main"}])"},
    {"/v1/allocations", R"([{"project":"maps"}])"}};

}  // namespace

Client::Client() = default;

Result<std::string> Client::call(const net::Request& request, Persistence /*how*/) {
  connected_ = true;
  return std::string(kAnswers.contains(request.path) ? kAnswers.at(request.path) : "{}");
}

std::string Client::user_name() const { return is_remote() ? "bo" : "ana"; }

std::string job_path(const TaskRef& job, std::string_view route) {
  return job.text().append(route);
}

}  // namespace sheaf::cli

namespace sheaf {

void fuzz(std::string_view input) {
  using namespace cli::shims;
  static const std::map<std::string_view, Result<int> (*)(const cli::shims::Use&)> kCommands{
      {"squeue", squeue},        {"sacct", sacct},        {"sacctmgr", sacctmgr},
      {"scancel", scancel},      {"sinfo", sinfo},        {"scontrol", scontrol},
      {"pbs_qstat", pbs_qstat},  {"pbs_qdel", pbs_qdel},  {"qstat", gridengine_qstat},
      {"qdel", gridengine_qdel}, {"bjobs", bjobs},        {"bkill", bkill},
      {"condor_q", condor_q},    {"condor_rm", condor_rm}};
  std::vector<std::string> words;
  // A word of a command line ends at a zero byte.
  for (const std::string_view line : split(input, '\n'))
    words.emplace_back(line.substr(0, line.find('\0')));
  if (kCommands.contains(words.front()))
    accepted(kCommands.at(words.front())({words.front(), std::span(words).subspan(1)}));
}

}  // namespace sheaf
