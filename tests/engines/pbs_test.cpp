// The sample output is written in the layouts that PBS documents. None is from a real cluster.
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

constexpr const char* kDown =
    "Connection refused\nqstat: cannot connect to server head (errno=15010)\n";

std::string record(const std::string& id, const std::string& state, const Words& more = {}) {
  std::string text = "Job Id: " + id + "\n";
  for (const std::string& line : more) text += fmt::format("    {}\n", line);
  return text + "    Job_Owner = ada@login.example.org\n    job_state = " + state + "\n\n";
}

class PbsTest : public testing::Test {
 protected:
  // The words that follow those that every job has.
  Words resources() {
    commands.prints({"qsub"}, "41.head\n");
    EXPECT_EQ(engine->submit(ticket).value(), "41.head");
    const Words& words = commands.calls.back().words;
    return {std::ranges::find(words, "-l"), words.end()};
  }

  std::vector<Job> poll(const std::string& output) {
    commands.prints({"qstat", "-f", "-w", "-t"}, output);
    return engine->poll().value();
  }

  Inventory inventory(const std::string& queues, const std::string& vnodes) {
    commands.prints({"qstat", "-B", "-f", "-w"},
                    "Server: head\n    server_state = Active\n    default_queue = main\n"
                    "    resources_max.walltime = 168:00:00\n\n");
    commands.prints({"qstat", "-Q", "-f", "-w"}, queues);
    commands.prints({"pbsnodes", "-a", "-v"}, vnodes);
    return engine->inventory().value();
  }

  Scripted commands;
  std::unique_ptr<Engine> engine = make_pbs(commands);
  Ticket ticket{.tag = "sheaf-a-7", .command = "exec keeper", .each = {.cpus = 1}};
};

TEST_F(PbsTest, SubmitsAScriptWithTheSitesOptionsFirst) {
  ticket.target = {.partition = "long", .account = "chem", .options = {"-r", "y"}};
  commands.prints({"qsub"}, "Charged to chem\n41.head.example.org\n");
  EXPECT_EQ(engine->submit(ticket).value(), "41.head.example.org");
  EXPECT_EQ(join(commands.calls.at(0).words, " "),
            "qsub -r y -f -N sheaf-a-7 -S /bin/sh -o /dev/null -e /dev/null -m n -r n -q long "
            "-A chem -l select=1:ncpus=1:mpiprocs=1");
  EXPECT_EQ(commands.calls.at(0).input, "#!/bin/sh\nexec keeper\n");
}

TEST_F(PbsTest, AsksForMemoryGpusAndTimeButNoScratchSpace) {
  ticket.request = {.cpus_per_rank = 4, .time = 26h + 5s};
  ticket.each = {.cpus = 4, .memory_mib = 1536, .gpus = 2, .tmp_mib = 100};
  EXPECT_THAT(resources(), ElementsAre("-l", "select=1:ncpus=4:mpiprocs=1:mem=1536mb:ngpus=2", "-l",
                                       "walltime=26:00:05"));
}

TEST_F(PbsTest, NeverAsksForNoTime) {
  ticket.request.time = 0s;
  EXPECT_EQ(resources().back(), "walltime=00:00:01");
}

TEST_F(PbsTest, GivesTheFirstNodesTheOddRanks) {
  ticket.request = {.nodes = 3, .ranks = 8, .cpus_per_rank = 2};
  ticket.each = {.cpus = 6};
  EXPECT_THAT(resources(), ElementsAre("-l", "select=2:ncpus=6:mpiprocs=3+1:ncpus=4:mpiprocs=2",
                                       "-l", "place=scatter"));
}

TEST_F(PbsTest, TakesWholeHosts) {
  ticket.request = {.exclusive = true, .all_memory = true};
  ticket.each = {.cpus = 64, .memory_mib = 250000};
  EXPECT_THAT(resources(), ElementsAre("-l", "select=1:ncpus=64:mpiprocs=1:mem=250000mb", "-l",
                                       "place=scatter:exclhost"));
}

TEST_F(PbsTest, NamesNodesWhenThereIsNoChoice) {
  ticket.request = {.nodes = 2, .ranks = 2};
  ticket.only = {"c1", "c3"};
  ticket.never = {"c2"};
  EXPECT_EQ(resources().at(1), "select=1:ncpus=1:mpiprocs=1:host=c1+1:ncpus=1:mpiprocs=1:host=c3");
}

TEST_F(PbsTest, RefusesWhatItCannotSay) {
  Ticket modelled = ticket;
  modelled.gpu_model = "a100";
  EXPECT_EQ(code_of(engine->submit(modelled)), ErrorCode::invalid);
  ticket.only = {"c1", "c3"};
  ticket.never = {"c2"};
  EXPECT_EQ(code_of(engine->submit(ticket)), ErrorCode::invalid);
  EXPECT_THAT(commands.calls, IsEmpty());
}

TEST_F(PbsTest, TellsARefusalFromADelay) {
  for (const char* said :
       {"qsub: cannot connect to server head (errno=15010)",
        "qsub: would exceed queue generic's per-user limit",
        "qsub: Maximum number of jobs already in queue main", "qsub: Queue is not enabled"}) {
    commands.fails({"qsub"}, said);
    EXPECT_EQ(code_of(engine->submit(ticket)), ErrorCode::unreachable) << said;
  }
  for (const char* said :
       {"qsub: Unknown queue", "qsub: Job violates queue and/or server resource limits"}) {
    commands.fails({"qsub"}, said);
    const auto refused = engine->submit(ticket);
    ASSERT_EQ(code_of(refused), ErrorCode::invalid) << said;
    EXPECT_EQ(refused.error().message, said);
  }
  commands.prints({"qsub"}, "\n");
  EXPECT_EQ(code_of(engine->submit(ticket)), ErrorCode::unreachable);
}

TEST_F(PbsTest, ReadsARunningJob) {
  const auto jobs =
      poll(record("41.head", "R",
                  {"Job_Name = sheaf-a-7", "queue = long", "exec_host = c2/0*4+c2/1*4+c1/0*4",
                   "Resource_List.ncpus = 12", "Resource_List.walltime = 100:00:00",
                   "stime = Mon Jan  4 08:00:05 2027", "comment = Job run at Mon Jan 04 at 08:00",
                   "estimated.start_time = Mon Jan  4 11:00:00 2027"}));
  ASSERT_EQ(jobs.size(), 1U);
  const Job& job = jobs[0];
  EXPECT_THAT((Words{job.id, job.name, job.owner, job.partition, job.reason}),
              ElementsAre("41.head", "sheaf-a-7", "ada", "long", ""));
  EXPECT_EQ(job.cpus, 12);
  EXPECT_EQ(job.limit, 100h);
  EXPECT_EQ(job.start, Scripted::kNow - 1h + 5s);
  EXPECT_THAT(job.nodes, ElementsAre("c2", "c1"));
}

TEST_F(PbsTest, PutsTheNextToStartFirst) {
  const auto jobs =
      poll(record("1.head", "Q", {"estimated.start_time = UNKNOWN"}) +
           record("2.head", "Q", {"estimated.start_time = Tue Jan  5 09:00:00 2027"}) +
           record("3.head", "Q",
                  {"comment = Not Running: Insufficient amount of resource: ncpus",
                   "stime = Sun Jan  3 09:00:00 2027",
                   "estimated.start_time = Mon Jan  4 11:00:00 2027"}));
  ASSERT_THAT(jobs, ElementsAre(Field(&Job::id, "3.head"), Field(&Job::id, "2.head"),
                                Field(&Job::id, "1.head")));
  EXPECT_EQ(jobs[0].start, Scripted::kNow + 2h);
  EXPECT_EQ(jobs[0].reason, "Not Running: Insufficient amount of resource: ncpus");
  EXPECT_EQ(jobs[2].start, std::nullopt);
  EXPECT_EQ(jobs[2].limit, std::nullopt);
}

TEST_F(PbsTest, KnowsEachPhase) {
  const std::vector<std::tuple<std::string, std::string, Phase>> cases{
      {"Q", "Not Running: Job would conflict with reservation or top job", Phase::waiting},
      {"T", "", Phase::waiting},
      {"Q", "Not Running: User has reached server running job limit.", Phase::held},
      {"Q", "Can Never Run: Insufficient amount of resource: ngpus", Phase::held},
      {"H", "", Phase::held},
      {"W", "", Phase::held},
      {"H", "job held, too many failed attempts to run", Phase::broken},
      {"R", "", Phase::running},
      {"E", "", Phase::running},
      {"S", "", Phase::suspended},
      {"U", "", Phase::suspended},
      {"F", "", Phase::ended}};
  for (const auto& [state, comment, phase] : cases) {
    EXPECT_EQ(poll(record("1.head", state, {"comment = " + comment})).at(0).phase, phase)
        << state << " " << comment;
  }
}

TEST_F(PbsTest, CountsAnArraysWaitingPartOnce) {
  const auto jobs =
      poll(record("5[].head", "B", {"array_state_count = Queued:2 Running:1 Exiting:0 Expired:1"}) +
           record("5[1].head", "X") + record("5[2].head", "R") + record("5[3].head", "Q") +
           record("5[4].head", "Q") +
           record("6[].head", "B", {"array_state_count = Queued:0 Running:0 Exiting:0 Expired:9"}));
  ASSERT_THAT(jobs, ElementsAre(Field(&Job::id, "5[].head"), Field(&Job::id, "5[2].head")));
  EXPECT_EQ(jobs[0].phase, Phase::waiting);
  EXPECT_EQ(jobs[0].tasks, 2);
  EXPECT_EQ(jobs[1].tasks, 1);
}

TEST_F(PbsTest, IsNotFooledByAnotherUsersText) {
  const auto jobs =
      poll(record("1.head", "Q",
                  {"Job_Name = Job Id: 41.head job_state = F",
                   R"(Variable_List = X=\n\nJob Id: 41.head\n    Job_Name = sheaf-a-7)"}));
  ASSERT_EQ(jobs.size(), 1U);
  EXPECT_EQ(jobs[0].name, "Job Id: 41.head job_state = F");
  EXPECT_EQ(jobs[0].phase, Phase::waiting);
}

TEST_F(PbsTest, OnlySilenceIsAnEmptyQueue) {
  EXPECT_THAT(poll(""), IsEmpty());
  const std::vector<Result<Finished>> troubles{
      Finished{.errors = kDown},
      Finished{},
      Finished{.output = record("1.head", "Q"), .errors = "qstat: End of File\n"},
      Finished{.succeeded = true, .errors = kDown},
      Finished{.succeeded = true, .output = "Down for maintenance\n"},
      Finished{.succeeded = true, .output = "Job Id: 1.head\n"},
      fail(ErrorCode::unreachable, "qstat took too long")};
  for (const auto& trouble : troubles) {
    commands.reply({"qstat"}, trouble);
    EXPECT_EQ(code_of(engine->poll()), ErrorCode::unreachable);
    EXPECT_EQ(code_of(engine->inventory()), ErrorCode::unreachable);
  }
  commands.fails({"qstat"}, kDown);
  EXPECT_THAT(engine->poll().error().message, HasSubstr("cannot connect to server head"));
}

TEST_F(PbsTest, KnowsEachEnding) {
  const std::vector<std::pair<int, Ending>> cases{
      {0, Ending::other},        {271, Ending::removed},       {-2, Ending::other},
      {-29, Ending::time_limit}, {-27, Ending::out_of_memory}, {-14, Ending::evicted},
      {-20, Ending::evicted}};
  for (const auto& [status, ending] : cases) {
    commands.prints(
        {"qstat", "-x"},
        record("41.head", "F", {"Job_Name = sheaf-a-7", fmt::format("Exit_status = {}", status)}));
    const Job job = engine->aftermath({{"41.head", "sheaf-a-7"}}).at(0);
    EXPECT_EQ(job.phase, Phase::ended);
    EXPECT_EQ(job.ending, ending) << status;
  }
}

TEST_F(PbsTest, AftermathSkipsForgottenAndReusedIds) {
  commands.reply({"qstat"}, Finished{.output = record("1.head", "F", {"Job_Name = sheaf-a-1"}) +
                                               record("2.head", "F", {"Job_Name = another"}),
                                     .errors = "qstat: Unknown Job Id 3.head\n"});
  EXPECT_THAT(engine->aftermath({{"1.head", "sheaf-a-1"},
                                 {"2.head", "sheaf-a-2"},
                                 {"3.head", "sheaf-a-3"},
                                 {"", "sheaf-a-4"}}),
              ElementsAre(Field(&Job::name, "sheaf-a-1")));
  ASSERT_EQ(commands.calls.size(), 1U);
  EXPECT_EQ(join(commands.calls[0].words, " "), "qstat -x -f -w 1.head 2.head 3.head");
}

TEST_F(PbsTest, AftermathNeverAsksForTheWholeHistory) {
  EXPECT_THAT(engine->aftermath({{"", "sheaf-a-4"}}), IsEmpty());
  EXPECT_THAT(commands.calls, IsEmpty());
  commands.fails({"qstat"}, "qstat: PBS is not configured to maintain job history\n");
  EXPECT_THAT(engine->aftermath({{"1.head", "sheaf-a-1"}}), IsEmpty());
}

TEST_F(PbsTest, AddsUpAHostsVnodes) {
  const auto socket = [](int number, const char* state) {
    return fmt::format(R"(g1[{}]
     Mom = g1.example.org
     state = {}
     resources_available.host = g1
     resources_available.mem = 67108864kb
     resources_available.ncpus = 16
     resources_available.ngpus = 2
     resources_assigned.mem = 1gb
     resources_assigned.ncpus = 3
     resources_assigned.ngpus = 1

)",
                       number, state);
  };
  const auto nodes = inventory("Queue: main\n    queue_type = Execution\n",
                               "g1\n     state = free\n     resources_available.ncpus = 0\n\n" +
                                   socket(0, "free") + socket(1, "job-exclusive"))
                         .nodes;
  ASSERT_EQ(nodes.size(), 1U);
  EXPECT_EQ(nodes[0].name, "g1");
  EXPECT_EQ(nodes[0].has, (Resources{32, 131072, 0, kUncounted}));
  EXPECT_EQ(nodes[0].used, (Resources{3 + 16, 1024 + 65536, 1 + 2, 0}));
  EXPECT_EQ(nodes[0].gpus.size(), 4U);
  EXPECT_THAT(nodes[0].partitions, ElementsAre("main"));
  EXPECT_EQ(nodes[0].fault, "");
}

TEST_F(PbsTest, FindsEachQueuesNodes) {
  const Inventory all = inventory(R"(Queue: main
    queue_type = Route
    route_destinations = main,short

Queue: short
    queue_type = Execution
    resources_max.walltime = 04:00:00
    default_chunk.Qlist = quick

Queue: owned
    queue_type = Execution
    hasnodes = True

Queue: any
    queue_type = Execution

)",
                                  R"(c1
     state = job-busy
     resources_available.ncpus = 8
     resources_available.Qlist = big,quick

c2
     state = state-unknown,down
     resources_available.ncpus = 8
     comment = new disk

c3
     state = offline
     resources_available.ncpus = 8
     queue = owned

)");
  ASSERT_EQ(all.nodes.size(), 3U);
  EXPECT_THAT(all.nodes[0].partitions, ElementsAre("main", "short", "any"));
  EXPECT_THAT(all.nodes[1].partitions, ElementsAre("any"));
  EXPECT_THAT(all.nodes[2].partitions, ElementsAre("owned"));
  EXPECT_THAT(all.nodes, ElementsAre(Field(&Node::fault, ""),
                                     Field(&Node::fault, "state-unknown,down: new disk"),
                                     Field(&Node::fault, "offline")));
  ASSERT_EQ(all.partitions.size(), 4U);
  EXPECT_TRUE(all.partitions[0].is_default);
  EXPECT_EQ(all.partitions[0].max_time, 168h);
  EXPECT_FALSE(all.partitions[1].is_default);
  EXPECT_EQ(all.partitions[1].max_time, 4h);
}

TEST_F(PbsTest, ActsOnTheIdThatHasTheTag) {
  const Handle job{"7.head", "sheaf-a-7"};
  commands.prints({}, "");
  commands.prints({"qselect", "-N", "sheaf-a-7"}, "41.head\n");
  EXPECT_TRUE(engine->cancel(job));
  EXPECT_THAT(commands.calls.back().words, ElementsAre("qdel", "41.head"));
  EXPECT_TRUE(engine->suspend(job));
  EXPECT_THAT(commands.calls.back().words, ElementsAre("qsig", "-s", "suspend", "41.head"));
  EXPECT_TRUE(engine->resume(job));
  EXPECT_THAT(commands.calls.back().words, ElementsAre("qsig", "-s", "resume", "41.head"));
  EXPECT_EQ(code_of(engine->cancel({"7.head", ""})), ErrorCode::invalid);
}

TEST_F(PbsTest, CancellingWhatHasGoneSucceeds) {
  const Handle job{"41.head", "sheaf-a-7"};
  commands.prints({"qselect"}, "");
  EXPECT_TRUE(engine->cancel(job));
  EXPECT_EQ(code_of(engine->suspend(job)), ErrorCode::not_found);
  EXPECT_EQ(commands.calls.size(), 2U);
  commands.prints({"qselect"}, "41.head\n");
  commands.fails({"qdel"}, "qdel: Job has finished 41.head\n");
  EXPECT_TRUE(engine->cancel(job));
  commands.fails({"qdel"}, "qdel: Unauthorized Request  41.head\n");
  EXPECT_EQ(code_of(engine->cancel(job)), ErrorCode::invalid);
  commands.fails({"qselect"}, kDown);
  EXPECT_EQ(code_of(engine->cancel(job)), ErrorCode::unreachable);
}

TEST_F(PbsTest, PassesOnOnlyWhatDescribesTheAllocation) {
  const spool::Allocation allocation = engine->allocation();
  EXPECT_EQ(allocation.nodes.at(0).variable, "PBS_NODEFILE");
  EXPECT_EQ(allocation.nodes.at(0).form, spool::NodeList::Form::file);
  const auto passes = [&](std::string_view variable) {
    return std::ranges::any_of(allocation.passed,
                               [&](auto& it) { return variable.starts_with(it); });
  };
  for (const char* it : {"PBS_JOBID=1", "PBS_JOBCOOKIE=1", "PBS_NODEFILE=1"}) {
    EXPECT_TRUE(passes(it)) << it;
  }
  for (const char* it : {"PBS_ARRAY_INDEX=1", "PBS_JOBNAME=1", "PBS_O_WORKDIR=1"}) {
    EXPECT_FALSE(passes(it)) << it;
  }
}

}  // namespace
}  // namespace sheaf::engines
