// The sample output is written in the layouts that LSF documents. None is from a real cluster.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "engines/adapters.h"
#include "engines/scripted.h"

namespace sheaf::engines {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kDown = "LSF is down. Please wait ...\n";
constexpr const char* kHostFields = "host_name status max njobs ngpus_alloc";
constexpr const char* kQueues = R"(
QUEUE: normal
  -- For most work.  This is the default queue.

PARAMETERS/STATISTICS
PRIO NICE STATUS          MAX JL/U JL/P JL/H NJOBS  PEND   RUN SSUSP USUSP  RSV
 30    0  Open:Active       -    -    -    -     9     1     8     0     0    0

DEFAULT LIMITS:
 RUNLIMIT
 15.0 min

MAXIMUM LIMITS:
 CPULIMIT                 RUNLIMIT
 9000.0 min of c1         1440.0 min of c1

USERS: all
HOSTS:  all ~g1

-------------------------------------------------------------------------------

QUEUE: gpu
  -- No description provided.

DEFAULT LIMITS:
 RUNLIMIT
 15.0 min

HOSTS:  cards/+2 c2+1

-------------------------------------------------------------------------------

QUEUE: short
  -- No description provided.

 RUNLIMIT
 30.5 min

HOSTS:  c1
)";

std::string listing(const Words& records) {
  std::string text = "{\n  \"COMMAND\":\"any\",\n  \"RECORDS\":[";
  for (const std::string& fields : records) {
    text += fmt::format("{}\n    {{{}}}", text.ends_with('[') ? "" : ",", fields);
  }
  return text + "\n  ]\n}\n";
}

std::string job_fields(const std::string& state, const std::string& more = R"("QUEUE":"normal")") {
  return fmt::format(R"("JOBID":"41","USER":"ada","STAT":"{}",{})", state, more);
}

class LsfTest : public testing::Test {
 protected:
  // The words that follow those that every job has.
  Words resources() {
    commands.prints({"bsub"}, "Job <41> is submitted to default queue <normal>.\n");
    EXPECT_EQ(engine->submit(ticket).value(), "41");
    const Words& words = commands.calls.back().words;
    return {std::ranges::find(words, "-n"), words.end()};
  }

  std::vector<Job> poll(const Words& records) {
    commands.prints({"bjobs"}, listing(records));
    return engine->poll().value();
  }

  void set_up_cluster() {
    commands.prints(
        {"bhosts"},
        listing({R"("HOST_NAME":"c1","STATUS":"ok","MAX":"8","NJOBS":"3","AVAILABLE_MEM":"24G")",
                 R"("HOST_NAME":"c2","STATUS":"closed_Adm","MAX":"-","NJOBS":"0")",
                 R"("HOST_NAME":"g1","STATUS":"closed_Excl","MAX":"32","NJOBS":"1",
                    "NGPUS_ALLOC":"1")",
                 R"("HOST_NAME":"lost_and_found","STATUS":"closed","MAX":"0")"}));
    commands.prints({"lshosts", "-json"},
                    listing({R"json("HOST_NAME":"c1","ncpus":"16","maxmem":"31.5G","maxtmp":"900M",
                                    "RESOURCES":"(avx ib)")json",
                             R"("HOST_NAME":"c2","ncpus":"16","maxmem":"-","maxtmp":"-")",
                             R"("HOST_NAME":"login","ncpus":"4")"}));
    commands.prints(
        {"lshosts", "-gpu", "-w"},
        "HOST_NAME   gpu_id            gpu_model   gpu_driver   gpu_factor   numa_id\n"
        "g1               0  TeslaV100_SXM2_16GB       535.10          7.0         0\n"
        "                 1              TeslaT4       535.10          7.5         1\n");
    commands.prints({"bmgroup", "-r", "-w"}, "GROUP_NAME    HOSTS\ncards         g1 g2 \n");
    commands.prints({"bqueues", "-l"}, kQueues);
  }

  Scripted commands;
  std::unique_ptr<Engine> engine = make_lsf(commands);
  Ticket ticket{.tag = "sheaf-a-7", .command = "exec keeper", .each = {.cpus = 1}};
};

TEST_F(LsfTest, SubmitsAScriptWithTheSitesOptionsFirst) {
  ticket.target = {.partition = "long", .account = "chem", .options = {"-app", "batch"}};
  commands.prints({"bsub"}, "Project <9> is billed.\nJob <41> is submitted to queue <long>.\n");
  EXPECT_EQ(engine->submit(ticket).value(), "41");
  EXPECT_EQ(join(commands.calls.at(0).words, " "),
            "bsub -app batch -J sheaf-a-7 -o /dev/null -e /dev/null -rn -q long -P chem -n 1 "
            "-R span[hosts=1]");
  EXPECT_EQ(commands.calls.at(0).input, "#!/bin/sh\nexec keeper\n");
}

TEST_F(LsfTest, GivesEachAmountAUnitAndAScope) {
  ticket.request = {.nodes = 2, .ranks = 4, .cpus_per_rank = 3};
  ticket.each = {.cpus = 6, .memory_mib = 1536, .tmp_mib = 100};
  EXPECT_THAT(resources(),
              ElementsAre("-n", "12", "-R", "span[ptile=6] rusage[mem=1536MB/host:tmp=100MB/host]",
                          "-M", "3072MB"));
}

TEST_F(LsfTest, UnevenRanksStillGetEveryNode) {
  ticket.request = {.nodes = 4, .ranks = 5};
  ticket.each = {.cpus = 2};
  EXPECT_THAT(resources(), ElementsAre("-n", "8", "-R", "span[ptile=2]"));
}

TEST_F(LsfTest, AsksForGpusOfItsOwn) {
  ticket.each.gpus = 2;
  EXPECT_THAT(resources(),
              ElementsAre("-n", "1", "-R", "span[hosts=1]", "-gpu", "num=2/host:j_exclusive=yes"));
  ticket.gpu_model = "TeslaT4";
  EXPECT_EQ(resources().back(), "num=2/host:j_exclusive=yes:gmodel=TeslaT4");
}

TEST_F(LsfTest, RoundsTimeUpToMinutes) {
  for (const auto& [time, minutes] : std::vector<std::pair<Seconds, std::string>>{
           {0s, "1"}, {60s, "1"}, {61s, "2"}, {26h, "1560"}}) {
    ticket.request.time = time;
    EXPECT_THAT(resources(), ElementsAre("-n", "1", "-R", "span[hosts=1]", "-W", minutes));
  }
}

TEST_F(LsfTest, TakesAWholeHostFromAmongSome) {
  ticket.request.exclusive = true;
  ticket.each.cpus = 64;
  ticket.only = {"c1", "c3"};
  ticket.never = {"c2"};
  EXPECT_THAT(resources(), ElementsAre("-n", "64", "-R", "span[hosts=1]", "-x", "-m", "c1 c3"));
  ticket.only.clear();
  EXPECT_EQ(code_of(engine->submit(ticket)), ErrorCode::invalid);
}

TEST_F(LsfTest, TellsARefusalFromADelay) {
  for (const char* said : {kDown, "batch system daemon not responding ... still trying",
                           "User <ada>: Pending job threshold reached. Job not submitted."}) {
    commands.fails({"bsub"}, said);
    EXPECT_EQ(code_of(engine->submit(ticket)), ErrorCode::unreachable) << said;
  }
  for (const char* said : {"long: No such queue. Job not submitted.",
                           "RUNLIMIT: Cannot exceed queue's hard limit(s). Job not submitted."}) {
    commands.fails({"bsub"}, said);
    const auto refused = engine->submit(ticket);
    ASSERT_EQ(code_of(refused), ErrorCode::invalid) << said;
    EXPECT_EQ(refused.error().message, said);
  }
  commands.prints({"bsub"}, "Welcome\n");
  EXPECT_EQ(code_of(engine->submit(ticket)), ErrorCode::unreachable);
}

TEST_F(LsfTest, ReadsARunningJob) {
  const auto jobs = poll({job_fields("RUN", R"("JOBINDEX":"0","JOB_NAME":"sheaf-a-7","QUEUE":"long",
      "NREQ_SLOT":"6","RUNTIMELIMIT":"90.0\/c1","START_TIME":"Dec 31 09:30",
      "ESTIMATED_START_TIME":"","EXEC_HOST":"4*c2:c1:c1","PEND_REASON":"","EXIT_REASON":"")")});
  ASSERT_EQ(jobs.size(), 1U);
  const Job& job = jobs[0];
  EXPECT_THAT((Words{job.id, job.name, job.owner, job.partition, job.reason}),
              ElementsAre("41", "sheaf-a-7", "ada", "long", ""));
  EXPECT_EQ(job.cpus, 6);
  EXPECT_EQ(job.limit, 90min);
  EXPECT_EQ(job.start, Scripted::kNow - 96h + 30min);  // In the year before.
  EXPECT_THAT(job.nodes, ElementsAre("c2", "c1"));
  EXPECT_EQ(join(commands.calls.at(0).words, " "),
            "bjobs -u all -X -json -o jobid jobindex job_name user stat queue nreq_slot "
            "runtimelimit start_time estimated_start_time exec_host pend_reason exit_reason");
}

TEST_F(LsfTest, ReadsWaitingJobs) {
  const auto jobs = poll({job_fields("PEND", R"("JOBINDEX":"3","RUNTIMELIMIT":"26:00:00",
      "ESTIMATED_START_TIME":"Jan  6 11:00","PEND_REASON":" Job slot limit reached: 2 hosts;")"),
                          job_fields("PEND", R"("RUNTIMELIMIT":"","ESTIMATED_START_TIME":"-")")});
  ASSERT_EQ(jobs.size(), 2U);
  EXPECT_EQ(jobs[0].id, "41[3]");
  EXPECT_EQ(jobs[0].limit, 26h);
  EXPECT_EQ(jobs[0].start, Scripted::kNow + 50h);
  EXPECT_EQ(jobs[0].reason, "Job slot limit reached: 2 hosts;");
  EXPECT_EQ(jobs[1].limit, std::nullopt);
  EXPECT_EQ(jobs[1].start, std::nullopt);
}

TEST_F(LsfTest, KnowsEachPhase) {
  const std::vector<std::tuple<std::string, std::string, Phase>> cases{
      {"PEND", "New job is waiting for scheduling;", Phase::waiting},
      {"PEND", "Job slot limit reached: 2 hosts;", Phase::waiting},
      {"WAIT", "", Phase::waiting},
      {"PEND", "Job dependency condition not satisfied;", Phase::held},
      {"PEND", "The job has a specified start time;", Phase::held},
      {"PSUSP", "", Phase::held},
      {"PEND", "Dependency condition invalid or never satisfied;", Phase::broken},
      {"RUN", "", Phase::running},
      {"UNKWN", "", Phase::running},
      {"USUSP", "", Phase::suspended},
      {"SSUSP", "", Phase::suspended},
      {"DONE", "", Phase::ended},
      {"EXIT", "", Phase::ended}};
  for (const auto& [state, reason, phase] : cases) {
    EXPECT_EQ(poll({job_fields(state, fmt::format(R"("PEND_REASON":"{}")", reason))}).at(0).phase,
              phase)
        << state << " " << reason;
  }
}

TEST_F(LsfTest, IsNotFooledByAnotherUsersText) {
  const auto jobs =
      poll({job_fields("PEND", R"("JOB_NAME":"\"},{\"JOBID\":\"7\",\"STAT\":\"DONE")"),
            job_fields("PEND", R"("JOB_NAME":"No unfinished job found")"),
            job_fields("PEND", "\"JOB_NAME\":\"a\nb\xff\"")});
  EXPECT_THAT(jobs, ElementsAre(Field(&Job::name, R"("},{"JOBID":"7","STAT":"DONE)"),
                                Field(&Job::name, "No unfinished job found"),
                                Field(&Job::name, "a b\xff")));
  // Cut short, the same text must not pass for an empty queue.
  commands.prints({"bjobs"}, R"({"RECORDS":[{"JOB_NAME":"No unfinished job found")");
  EXPECT_EQ(code_of(engine->poll()), ErrorCode::unreachable);
}

TEST_F(LsfTest, AnEmptyQueueMayHaveAnyExitStatus) {
  for (const bool succeeded : {true, false}) {
    for (const Finished& finished :
         {Finished{succeeded, "", "No unfinished job found\n"},
          Finished{succeeded, "No job found\n", ""},
          Finished{succeeded, listing({}), "No unfinished job found\n"},
          Finished{succeeded, listing({R"("ERROR":"No unfinished job found")"}), ""}}) {
      commands.reply({"bjobs"}, finished);
      EXPECT_THAT(engine->poll().value(), IsEmpty());
    }
  }
  EXPECT_THAT(poll({}), IsEmpty());
}

TEST_F(LsfTest, TroubleIsNeverAnEmptyQueue) {
  const std::vector<Result<Finished>> troubles{
      Finished{.errors = kDown},
      Finished{.succeeded = true},
      Finished{.succeeded = true, .output = kDown},
      Finished{.succeeded = true, .output = listing({}), .errors = kDown},
      Finished{.output = listing({})},
      Finished{.output = listing({job_fields("RUN")}), .errors = kDown},
      Finished{.succeeded = true, .output = listing({R"("ERROR":"Internal library error")"})},
      fail(ErrorCode::unreachable, "it took too long")};
  for (const auto& trouble : troubles) {
    commands.reply({}, trouble);
    EXPECT_EQ(code_of(engine->poll()), ErrorCode::unreachable);
    EXPECT_EQ(code_of(engine->inventory()), ErrorCode::unreachable);
    EXPECT_THAT(engine->aftermath({{"41", "sheaf-a-7"}}), IsEmpty());
  }
  commands.fails({"bjobs"}, kDown);
  EXPECT_THAT(engine->poll().error().message, HasSubstr("LSF is down"));
}

TEST_F(LsfTest, AnAnswerCountsAfterLsfHasComeBack) {
  commands.prints({"bjobs"}, kDown + listing({job_fields("RUN")}));
  EXPECT_EQ(engine->poll().value().size(), 1U);
}

TEST_F(LsfTest, KnowsEachEnding) {
  const std::vector<std::tuple<std::string, std::string, Ending>> cases{
      {"DONE", "", Ending::other},
      {"EXIT", "TERM_OWNER: killed", Ending::removed},
      {"EXIT", "TERM_RUNLIMIT: killed", Ending::time_limit},
      {"EXIT", "TERM_MEMLIMIT: killed", Ending::out_of_memory},
      {"EXIT", "TERM_PREEMPT: killed", Ending::evicted},
      {"ZOMBI", "", Ending::evicted}};
  for (const auto& [state, reason, ending] : cases) {
    const std::string more = fmt::format(R"("JOB_NAME":"sheaf-a-7","EXIT_REASON":"{}")", reason);
    commands.prints({"bjobs"}, listing({job_fields(state, more)}));
    const Job job = engine->aftermath({{"41", "sheaf-a-7"}}).at(0);
    EXPECT_EQ(job.phase, Phase::ended);
    EXPECT_EQ(job.ending, ending) << reason;
    EXPECT_EQ(job.reason, reason);
  }
}

TEST_F(LsfTest, AftermathGoesByTag) {
  commands.prints({"bjobs"}, listing({R"("JOBID":"41","JOB_NAME":"sheaf-b-1","STAT":"DONE")",
                                      R"("JOBID":"42","JOB_NAME":"sheaf-a-8","STAT":"DONE")"}));
  EXPECT_THAT(engine->aftermath({{"41", "sheaf-a-7"}, {"", "sheaf-a-8"}}),
              ElementsAre(Field(&Job::id, "42")));
  ASSERT_EQ(commands.calls.size(), 1U);
  EXPECT_THAT(join(commands.calls[0].words, " "), testing::EndsWith(" -a -J sheaf-*"));
}

TEST_F(LsfTest, ReadsHosts) {
  set_up_cluster();
  const auto nodes = engine->inventory().value().nodes;
  ASSERT_THAT(nodes, ElementsAre(Field(&Node::fault, ""), Field(&Node::fault, "closed_Adm"),
                                 Field(&Node::fault, "")));
  EXPECT_EQ(nodes[0].has, (Resources{8, 32256, 0, 900}));
  EXPECT_EQ(nodes[0].used, (Resources{3, 32256 - 24576, 0, 0}));
  EXPECT_THAT(nodes[0].features, ElementsAre("avx", "ib"));
  EXPECT_THAT(nodes[0].gpus, IsEmpty());
  EXPECT_EQ(nodes[1].has, (Resources{16, 0, 0, kUncounted}));
  EXPECT_EQ(nodes[2].used, (Resources{32, 0, 1, 0}));
  EXPECT_THAT(nodes[2].gpus, ElementsAre(Gpu{"0", "TeslaV100_SXM2_16GB"}, Gpu{"1", "TeslaT4"}));
}

TEST_F(LsfTest, ReadsQueues) {
  set_up_cluster();
  const Inventory all = engine->inventory().value();
  EXPECT_THAT(all.partitions,
              ElementsAre(testing::FieldsAre("normal", true, 24h, IsEmpty()),
                          testing::FieldsAre("gpu", false, std::nullopt, IsEmpty()),
                          testing::FieldsAre("short", false, 30min + 30s, IsEmpty())));
  EXPECT_THAT(all.nodes.at(0).partitions, ElementsAre("normal", "short"));
  EXPECT_THAT(all.nodes.at(1).partitions, ElementsAre("normal", "gpu"));
  EXPECT_THAT(all.nodes.at(2).partitions, ElementsAre("gpu"));
}

TEST_F(LsfTest, DoesWithoutWhatAClusterLacks) {
  set_up_cluster();
  commands.fails({"bhosts", "-X", "-json", "-o", std::string(kHostFields) + " available_mem"},
                 "<available_mem> is not a valid field name\n");
  commands.fails({"lshosts", "-gpu"}, "lshosts: illegal option\n");
  commands.fails({"bmgroup"}, "No host group defined in the system\n");
  EXPECT_EQ(engine->inventory().value().nodes.size(), 3U);
  EXPECT_EQ(commands.calls.at(1).words.back(), kHostFields);
  commands.fails({"lshosts", "-gpu"}, kDown);
  EXPECT_EQ(code_of(engine->inventory()), ErrorCode::unreachable);
}

TEST_F(LsfTest, ActsByTag) {
  const Handle job{"41", "sheaf-a-7"};
  commands.prints({}, "");
  EXPECT_TRUE(engine->cancel(job));
  EXPECT_TRUE(engine->suspend(job));
  EXPECT_TRUE(engine->resume(job));
  EXPECT_EQ(code_of(engine->cancel({"41", ""})), ErrorCode::invalid);
  Words lines;
  for (const Scripted::Call& call : commands.calls) lines.push_back(join(call.words, " "));
  EXPECT_THAT(lines, ElementsAre("bkill -u all -J sheaf-a-7 0", "bstop -u all -J sheaf-a-7 0",
                                 "bresume -u all -J sheaf-a-7 0"));
}

TEST_F(LsfTest, CancellingWhatHasGoneSucceeds) {
  const Handle job{"41", "sheaf-a-7"};
  commands.fails({}, "No matching job found\n");
  EXPECT_TRUE(engine->cancel(job));
  EXPECT_FALSE(engine->suspend(job));
  commands.fails({}, "Job <41>: User permission denied\n");
  EXPECT_EQ(code_of(engine->cancel(job)), ErrorCode::invalid);
  commands.fails({}, kDown);
  EXPECT_EQ(code_of(engine->cancel(job)), ErrorCode::unreachable);
}

TEST_F(LsfTest, PassesOnOnlyWhatDescribesTheAllocation) {
  const spool::Allocation allocation = engine->allocation();
  EXPECT_EQ(allocation.nodes.at(0).variable, "LSB_MCPU_HOSTS");
  EXPECT_EQ(allocation.nodes.at(0).form, spool::NodeList::Form::pairs);
  const auto passes = [&](std::string_view variable) {
    return std::ranges::any_of(allocation.passed,
                               [&](auto& it) { return variable.starts_with(it); });
  };
  for (const char* it : {"LSB_JOBID=1", "LSB_DJOB_HOSTFILE=1", "LSF_ENVDIR=1"}) {
    EXPECT_TRUE(passes(it)) << it;
  }
  for (const char* it : {"LSB_JOBINDEX=1", "LSB_JOBNAME=1", "LS_SUBCWD=1"}) {
    EXPECT_FALSE(passes(it)) << it;
  }
}

}  // namespace
}  // namespace sheaf::engines
