// A site's configuration file, and options on a command line.
#include "formats/config.h"

#include "formats/drafting.h"
#include "formats/options.h"

namespace sheaf {
namespace {

using testing::StartsWith;
using Config = Drafting;

std::string in_full(const Error& error) { return fmt::format("{}; {}", error.message, error.hint); }

TEST_F(Config, EveryKeyIsReadHoweverTheFileWasSaved) {
  const Words lines{"name = 'lab'  # ours",
                    R"(admins = ["ann", "bob"])",
                    "lsf_memory_unit = 'MB'",
                    "",
                    "[node]",
                    "name = 'c01'",
                    "cpus = 8",
                    "memory = '1.5G'",
                    "gpus = ['A100', 'T4']",
                    "scratch = '/scratch'",
                    "tmp = '1 TB'",
                    "cgroups = false",
                    "kill_grace = '1.5s'",
                    ""};
  const SiteSettings site{"lab", {"ann", "bob"}, 1 << 20};
  const NodeSettings node{.name = "c01",
                          .cpus = 8,
                          .memory_mib = 1536,
                          .gpus = Words{"A100", "T4"},
                          .scratch = "/scratch",
                          .tmp_mib = 1 << 20,
                          .cgroups = false,
                          .kill_grace = Seconds{2}};
  for (const std::string& text : {join(lines, "\n"), "\xEF\xBB\xBF" + join(lines, "\r\n")}) {
    const auto settings = parse_config(text, "site.toml");
    ASSERT_TRUE(settings) << settings.error().message;
    EXPECT_TRUE(settings->site == site && settings->node == node);
  }
  EXPECT_TRUE(parse_config("", "site.toml").value().node == NodeSettings{});
  EXPECT_EQ(parse_config("node.gpus = 2", "site.toml").value().node.gpus, Words(2));
}

TEST_F(Config, TheKeysOfAGrid) {
  const auto settings = parse_config(R"(
    listen = "0.0.0.0:7400"
    address = "[2001:db8::1]:443"
    certificate_life = "2d"
    node_silence = "3s"
    node_timeout = "1m"
    keep_files = "1h"
    file_quota = "1G"
    [node]
    requirements = 'TARGET.Owner == "ana"'
    rank = 2
    accounts = true
    network = "all"
    unconfined = true
    isolation = "user-namespaces"
    guest_uids = "5000-5999"
    cache = "2G"
    [node.attributes]
    Room = 'B "12"'
    Mix = [1, true, ["x"]]
    [[node.software]]
    name = "gromacs"
    setup = ["a", "b"]
    mounts = ["/opt"]
    [[node.software]]
    name = "r")",
                                     "f");
  ASSERT_TRUE(settings) << settings.error().message;
  const SiteSettings site{.listen = "0.0.0.0:7400",
                          .address = "[2001:db8::1]:443",
                          .certificate_life = Seconds{172'800},
                          .node_silence = Seconds{3},
                          .node_timeout = Seconds{60},
                          .keep_files = Seconds{3600},
                          .file_quota_mib = 1024};
  const NodeSettings node{.attributes = {{"Mix", R"({1, true, {"x"}})"}, {"Room", R"("B \"12\"")"}},
                          .requirements = R"(TARGET.Owner == "ana")",
                          .rank = "2",
                          .software = {{"gromacs", "a\nb", {"/opt"}}, {"r"}},
                          .accounts = true,
                          .network = Network::all,
                          .unconfined = true,
                          .isolation = Isolation::user_namespaces,
                          .first_guest_uid = 5000,
                          .last_guest_uid = 5999,
                          .cache_mib = 2048};
  EXPECT_TRUE(settings->site == site);
  EXPECT_TRUE(settings->node == node);
}

TEST_F(Config, EnginesAndTheirQueues) {
  const auto settings = parse_config(R"(
    listen = "0.0.0.0:7400"
    [[engine]]
    name = "big"
    kind = "Slurm"
    account = "grant"
    pilots = 4
    pilot_time = "2h"
    [[engine]]
    name = "old"
    kind = "gridengine"
    [[queue]]
    name = "long"
    [queue.engine.big]
    partition = "week"
    options = ["--qos", "low"])",
                                     "f");
  ASSERT_TRUE(settings) << settings.error().message;
  const std::vector<EngineSettings>& engines = settings->site.engines;
  ASSERT_EQ(engines.size(), 2U);
  EXPECT_EQ(engines[0].account, "grant");
  const PilotTerms pilots{.most = 4, .time = Seconds{7200}, .longest_task = Seconds{1800}};
  EXPECT_TRUE(engines[0].pilots == pilots);
  EXPECT_EQ(engines[1].kind, EngineKind::gridengine);
  EXPECT_EQ(engines[1].pilots.most, 0);
  const std::vector<EngineTarget> targets{{"big", "week", "", {"--qos", "low"}}};
  EXPECT_TRUE(settings->policy.queues.at(0).engines == targets);
}

TEST_F(Config, AMistakeIsNamedWithItsLine) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"\r\n\r\nnmae = 'a'\r\n", "f:3: unknown key 'nmae'; the nearest known key is 'name'"},
      {"[node]\nCPUs = 2", "f:2: unknown key 'node.CPUs'; the nearest known key is 'node.cpus'"},
      {"\n[nodes]\ncpus = 2", "f:2: unknown key 'nodes'; the nearest known key is 'node'"},
      {"cpus = 2", "f:1: unknown key 'cpus'; the nearest known key is 'node.cpus'"},
      {"[node]\nadmins = []", "f:2: unknown key 'node.admins'; 'admins' belongs above [node]"},
      {"[node]\nport = 1",
       "f:2: unknown key 'node.port'; the manual's configuration.md lists the keys"},
      {"colour = 1", "f:1: unknown key 'colour'; the manual's configuration.md lists the keys"},
      {"[[queue]]\nlimits = {jobs = 2}",
       "f:2: unknown key 'queue.limits.jobs'; the keys here are running, submitted, cpus, gpus, "
       "memory"},
      {"[[partition]]", "f:1: unknown key 'partition'; did you mean [[queue]]?"},
      {"[[engine]]\ntype = 'slurm'", "f:2: unknown key 'engine.type'; did you mean 'kind'?"},
      {"preset = 'lab'", "f:1: unknown key 'preset'; did you mean 'preset' under [owner]?"},
      {"[owner]\nhours = []", "f:2: owner.hours: an empty list could mean always or never"},
      {"[[node]]\ncpus = 2", "f:1: node: expected one table"},
      {"[node]\ncpus = 0", "f:2: node.cpus: expected a whole number from 1 to"},
      {"[node]\ncpus = '4'", "f:2: node.cpus: expected a whole number"},
      {"[node]\nmemory = 16", "f:2: node.memory: expected a size with its unit"},
      {"[node]\nmemory = '16'", "f:2: node.memory: expected a size with its unit"},
      {"[node]\nmemory = '1,5G'", "f:2: node.memory: '1,5G' is not a size"},
      {"[node]\ntmp = '0G'", "f:2: node.tmp: the size must be more than 0"},
      {"[node]\nscratch = '~/tmp'", "f:2: node.scratch: expected an absolute path"},
      {"[node]\nkill_grace = '30'", "f:2: node.kill_grace: '30' is not a length of time"},
      {"[node]\ncgroups = 'no'", "f:2: node.cgroups: expected true or false"},
      {"admins = 'ann'", "f:1: admins: expected a list"},
      {"lsf_memory_unit = '6MB'", "f:1: lsf_memory_unit: expected \"KB\""},
      {"listen = 'host:http'", "f:1: listen: expected a host and a port"},
      {"[node]\nrank = 'Cpus >'", "f:2: node.rank: "},
      {"node_silence = '0s'", "f:1: node_silence: the time must be more than 0"},
      {"[node]\nnetwork = true", "f:2: node.network: expected \"none\", \"staging\" or \"all\""},
      {"[node]\nguest_uids = '0-99'", "f:2: node.guest_uids: expected a range"},
      {"[node]\nguest_uids = '6000-5000'", "f:2: node.guest_uids: expected a range"},
      {"[node.attributes]\n\n'a b' = 1", "f:3: node.attributes.a b: an attribute's name is"},
      {"[node.attributes]\nA = 1\na = 2", "f:3: node.attributes.a: it is set twice"},
      {"[node.attributes]\nA = 2027-01-04", "f:2: node.attributes.A: expected text, a number"},
      {"[attributes]", "f:1: unknown key 'attributes'; the nearest known key is 'node.attributes'"},
      {"[node.software]", "f:1: node.software: expected tables, each headed [[node.software]]"},
      {"\n[[node.software]]\nsetup = ''", "f:2: node.software: it needs a name"},
      {"[[node.software]]\nmount = []",
       "f:2: unknown key 'node.software.mount'; the nearest known key is 'node.software.mounts'"},
      {"[[node.software]]\nmounts = ['opt']",
       "f:2: node.software.mounts: 'opt' is not an absolute"},
      {"[engine]\nname = 'a'", "f:1: engine: expected tables, each headed [[engine]]"},
      {"[[engine]]\nkind = 'slurm'", "f:1: engine: it needs a name"},
      {"[[engine]]\nname = 'a'", "f:1: engine: it needs a kind"},
      {"[[engine]]\nkind = 'moab'", "f:2: engine.kind: expected \"slurm\", \"htcondor\""},
      {"[[engine]]\npartiton = 'a'",
       "f:2: unknown key 'engine.partiton'; the nearest known key is 'engine.partition'"},
      {"[[engine]]\naccount = \"a\\nqueue\"", "f:2: engine.account: it must be one line"},
      {"[[engine]]\noptions = '--qos low'", "f:2: engine.options: expected a list"},
      {"[[engine]]\nspool = 'spool'", "f:2: engine.spool: expected an absolute path"},
      {"[[engine]]\nname = 'a'\nkind = 'htcondor'\npartition = 'p'",
       "f:1: engine: engine a is HTCondor, which has no partitions"},
      {"[[engine]]\nname = 'a'\nkind = 'lsf'\npilot_task_time = '31m'",
       "f:1: engine: pilot_task_time must be no more than half of pilot_time"},
      {"name = 'a'\nname = 'b'", "f:2: Error while parsing"}};
  for (const auto& [text, message] : cases) {
    const auto settings = parse_config(text, "f");
    EXPECT_THAT(settings ? "accepted" : in_full(settings.error()), StartsWith(message));
  }
}

TEST_F(Config, TextWithoutQuotesIsToldToHaveThem) {
  for (const std::string value : {"physics", "test", "node1", "8G", "8 GB", "/scratch", "[ana, bo]",
                                  "0.0.0.0:7400", "48:00:00", "5000-5999"}) {
    const auto settings = parse_config("\nname = " + value + "\n", "f");
    ASSERT_FALSE(settings) << value;
    EXPECT_THAT(settings.error().message, StartsWith("f:2: the value is not a number")) << value;
    EXPECT_THAT(settings.error().hint, StartsWith("put text in quotes")) << value;
  }
}

TEST_F(Config, OptionsWinOverTheFileAndAreRemembered) {
  write("site.toml", "name = 'lab'\n[node]\ncpus = 8\nmemory = '1G'\nattributes = {a = 1, b = 2}");
  UpOptions options{.config = submitter.directory + "/site.toml",
                    .cpus = 2,
                    .gpus = 1,
                    .listen = "h:1",
                    .attributes = {{"A", "3"}}};
  options.settings = resolve_settings(options).value();
  const NodeSettings node{
      .cpus = 2, .memory_mib = 1024, .gpus = Words(1), .attributes = {{"b", "2"}, {"A", "3"}}};

  const Home home{submitter.directory};
  EXPECT_EQ(recall_options(home).value().config, "");
  ASSERT_TRUE(remember_options(home, options));
  const Settings recalled = recall_options(home).value().settings;
  EXPECT_EQ(recalled.site.name, "lab");
  EXPECT_EQ(recalled.site.listen, "h:1");
  EXPECT_TRUE(recalled.node == node);
  write("options.json", "{");
  const auto damaged = recall_options(home);
  ASSERT_FALSE(damaged);
  EXPECT_THAT(damaged.error().message, StartsWith(home.options()));
}

constexpr std::array kTable{Option{"mem", 0, "SIZE", "memory"},
                            Option{"time", 't', "TIME", "limit"}, Option{"tmp", 0, "SIZE"},
                            Option{"wait", 'W', "", "block"}, Option{"exclusive", 0, "[=WHO]"}};

std::string parsed(const Words& words, Operands operands = Operands::anywhere) {
  const auto read = parse_words(kTable, words, operands);
  if (!read) return in_full(read.error());
  std::string text;
  for (const auto& [name, value] : read->options) text += fmt::format("{}={} ", name, value);
  return text + (read->after_dashes ? "-- " : "| ") + join(read->operands, " ");
}

TEST(Options, AreReadAsGetoptReadsThem) {
  EXPECT_EQ(parsed({"-Wt5", "--ti=6", "--time", "-7"}), "wait= time=5 time=6 time=-7 | ");
  EXPECT_EQ(parsed({"--exclusive", "a", "--exclusive=me", "-"}), "exclusive= exclusive=me | a -");
  EXPECT_EQ(parsed({"-W", "job.sh", "-t", "5"}, Operands::end_options), "wait= | job.sh -t 5");
  EXPECT_EQ(parsed({"-W", "--", "-t", "--"}, Operands::end_options), "wait= -- -t --");
  EXPECT_EQ(parse_words(kTable, Words{"-t1", "-t2"}, Operands::anywhere).value().last("time"), "2");
  EXPECT_EQ(options_help(kTable),
            "      --mem SIZE   memory\n  -t, --time TIME  limit\n  -W, --wait       block\n");
}

TEST(Options, AMistakeNamesTheWord) {
  EXPECT_EQ(parsed({"--tiem=5"}), "unknown option '--tiem'; did you mean --time?");
  EXPECT_EQ(parsed({"--t", "5"}), "option '--t' is ambiguous; it could be --time or --tmp");
  EXPECT_EQ(parsed({"a", "-Wx"}), "unknown option '-Wx'; ");
  EXPECT_EQ(parsed({"-t"}), "option --time needs a value; ");
  EXPECT_EQ(parsed({"--wait=1"}), "option --wait takes no value; ");
}

}  // namespace
}  // namespace sheaf
