// Checking, packing and unpacking.

#include <sys/stat.h>
#include <unistd.h>

#include "files/beneath.h"
#include "files/catalogue.h"
#include "files/check.h"
#include "files/pack.h"
#include "files/rig.h"
#include "formats/draft.h"

namespace sheaf::files {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

Entry link_entry(std::string path, std::string target) {
  return {.path = std::move(path), .kind = EntryKind::link, .target = std::move(target)};
}

std::string checked(std::vector<Entry> entries) {
  return verdict(check_tree({.entries = std::move(entries)}));
}

TEST(Check, RefusesPathsThatLeaveTheTree) {
  EXPECT_THAT(checked({file_entry("a/../../b")}), AllOf(HasSubstr("a/../../b"), HasSubstr("'..'")));
  EXPECT_THAT(checked({file_entry("/etc/passwd")}), HasSubstr("absolute"));
  EXPECT_THAT(checked({file_entry("")}), HasSubstr("empty path"));
  EXPECT_THAT(checked({file_entry("a//b")}), HasSubstr("empty"));
  EXPECT_THAT(checked({file_entry(std::string("a\0b", 3))}), HasSubstr("zero byte"));
  EXPECT_THAT(checked({file_entry(std::string(256, 'x'))}), HasSubstr("255"));
  EXPECT_THAT(checked({link_entry("a", "."), file_entry("a-b"), file_entry("a/b/c")}),
              HasSubstr("beneath the link 'a'"));
  EXPECT_EQ(checked({file_entry("..a"), file_entry("a/b..")}), "ok");
}

TEST(Check, RefusesLinksThatLeaveTheTree) {
  EXPECT_EQ(checked({link_entry("a/b/up", "../../c"), link_entry("here", "./a/b/")}), "ok");
  EXPECT_THAT(checked({link_entry("a/up", "../../c")}), HasSubstr("outside"));
  EXPECT_THAT(checked({link_entry("a", "/etc")}), HasSubstr("outside"));
  // Each looks harmless alone.
  EXPECT_THAT(checked({link_entry("a", "."), link_entry("b", "a/..")}), HasSubstr("outside"));
}

TEST(Check, APathIsSharedOnlyByDifferentTasks) {
  std::vector<Entry> entries{file_entry("in", "1"), file_entry("in", "2"), file_entry("in", "3")};
  EXPECT_THAT(checked(entries), HasSubstr("two different files"));
  for (TaskIndex task = 0; task < 3; ++task) entries[task].tasks = IndexSet(task);
  EXPECT_EQ(checked(entries), "ok");
  EXPECT_THAT(Catalogue("", "", {.entries = entries}).part_for(1).entries, ElementsAre(entries[1]));
  entries[2].tasks = IndexSet(0, 8, 2);
  EXPECT_THAT(checked(entries), HasSubstr("two different files"));
}

TEST(Check, RefusesASmallTreeThatWouldTakeLongToCheck) {
  std::vector<Entry> woven(2, file_entry("a"));
  woven[0].tasks = IndexSet(0, 1'999'999'999, 400);
  woven[1].tasks = IndexSet(1, 1'999'999'999, 400);
  EXPECT_THAT(checked(woven), HasSubstr("4000000 tasks"));

  std::string deep;
  while (deep.size() < 2000) deep += "/a";
  std::vector<Entry> entries;
  for (int top = 1000; top < 2010; ++top) entries.push_back(file_entry(std::to_string(top) + deep));
  EXPECT_THAT(checked(entries), HasSubstr("1000000 folders"));
}

TEST(Check, ResultsMustBeAskedFor) {
  const Invocation attempt{
      .output = "logs/1.out",
      .luggage = Luggage{.returns = {{"output", "output/3"}, {"*.png", "pictures"}, {"all", "."}}}};
  Invocation narrow = attempt;
  if (narrow.luggage) narrow.luggage->returns.pop_back();
  for (const char* path : {"logs/1.out", "output/3", "output/3/.x/y", "pictures/a.png"}) {
    EXPECT_TRUE(may_return(narrow, file_entry(path))) << path;
  }
  for (const char* path : {".bashrc", "output/30", "output", "pictures/a.sh", "pictures/.png"}) {
    EXPECT_FALSE(may_return(narrow, file_entry(path))) << path;
  }
  EXPECT_TRUE(may_return(narrow, {.path = "output", .kind = EntryKind::folder}));
  EXPECT_FALSE(may_return(narrow, link_entry("logs/1.out", "x")));
  EXPECT_TRUE(may_return(attempt, file_entry("any/thing")));
  EXPECT_FALSE(may_return(attempt, file_entry(".ssh/authorized_keys")));

  const Invocation anything{.luggage = Luggage{.new_files_to = "."}};
  EXPECT_TRUE(may_return(anything, file_entry("new")));
  EXPECT_FALSE(may_return(anything, file_entry("bin/ls")));
  EXPECT_THAT(verdict(check_results(anything, {.entries = {file_entry(".bashrc")}})),
              HasSubstr("'.bashrc' is not among"));
}

TEST(Pack, RoundTripKeepsBytesLinksModesAndEmptyFolders) {
  const Folder from;
  const Folder to;
  from.write("bin/run", "#!/bin/sh");
  from.write("empty", "");
  from.write("odd \n\xff name", noise(kMiB + 1));
  from.link("lib/run", "../bin/run");
  chmod((from / "bin/run").c_str(), 0755);
  mkdir((from / "output").c_str(), 0755);
  ASSERT_EQ(verdict(unpack(from.packed(), to.fd())), "ok");
  EXPECT_TRUE(to.contents() == from.contents());
  EXPECT_EQ(to.packed().tree.entries, from.packed().tree.entries);
  EXPECT_EQ(access((to / "bin/run").c_str(), X_OK), 0);
  EXPECT_TRUE(std::filesystem::is_directory(to / "output"));
}

TEST(Pack, RefusesByNameAndKeepsTheRest) {
  const Folder job;
  job.write("output/good", "1");
  job.link("output/bad", "../../secret");
  job.link("through", "/etc");
  mkfifo((job / "pipe").c_str(), 0600);
  Packer packer;
  // Two folders down, the link would stay inside.
  EXPECT_THAT(verdict(packer.add(job.fd(), "output", "output/3")),
              HasSubstr("'output/bad' is a link"));
  EXPECT_THAT(verdict(packer.add(job.fd(), "pipe", "pipe")), HasSubstr("'pipe' is a pipe"));
  EXPECT_THAT(verdict(packer.add(job.fd(), "through/passwd", "p")), HasSubstr("symbolic link"));
  EXPECT_THAT(verdict(packer.add(job.fd(), "../x", "x")), HasSubstr("'..'"));
  const Folder to;
  ASSERT_EQ(verdict(unpack(std::move(packer).finish().value_or(Parcel{}), to.fd())), "ok");
  EXPECT_THAT(to.contents(), ElementsAre(Pair("output/3/good", "1")));
}

TEST(Pack, AFolderSwappedForALinkIsNotFollowed) {
  const Folder job;
  const Folder elsewhere;
  job.write("out/data", "mine");
  elsewhere.write("data", "not!");
  Packer packer;
  ASSERT_EQ(verdict(packer.add(job.fd(), "out", "out")), "ok");
  std::filesystem::remove_all(job / "out");
  job.link("out", elsewhere / ".");
  EXPECT_THAT(verdict(std::move(packer).finish()), HasSubstr("symbolic link"));
}

TEST(Pack, CopiesOutliveAJobsChanges) {
  const Folder job;
  const Folder copies;
  const Folder to;
  job.write("state", "first");
  job.write("brief", "soon gone");
  Packer packer({.copies = copies / "."});
  ASSERT_EQ(verdict(packer.add(job.fd(), ".", ".")), "ok");
  std::filesystem::remove(job / "brief");
  const Parcel parcel = std::move(packer).finish().value_or(Parcel{});
  job.write("state", "other");
  ASSERT_EQ(verdict(unpack(parcel, to.fd())), "ok");
  EXPECT_THAT(to.contents(), ElementsAre(Pair("state", "first")));
}

TEST(Pack, InputsAreMergedAndTheirOwnLinkIsFollowed) {
  const Folder home;
  const Folder to;
  home.write("job/job.toml", "x");
  home.write("job/output/old", "stays");
  home.write("data", "shared");
  home.link("alias", home / "data");
  const Parcel parcel = pack({{.source = home / "job", .path = ".", .without = {"output"}},
                              {.source = home / "alias", .path = "in", .tasks = IndexSet(1)},
                              {.source = home / "data", .path = "in", .tasks = IndexSet(2)}})
                            .value_or(Parcel{});
  ASSERT_EQ(parcel.tree.entries.size(), 2);
  EXPECT_EQ(parcel.tree.entries[0].tasks, IndexSet(1, 2));
  ASSERT_EQ(verdict(unpack(parcel, to.fd())), "ok");
  EXPECT_THAT(to.contents(), ElementsAre(Pair("in", "shared"), Pair("job.toml", "x")));
}

TEST(Unpack, NeverWritesThroughALinkThatIsThere) {
  const Folder from;
  const Folder to;
  const Folder elsewhere;
  from.write("log", "new");
  from.write("output/a", "new");
  elsewhere.write("victim", "old");
  to.link("log", elsewhere / "victim");
  to.link("output", elsewhere / ".");
  EXPECT_THAT(verdict(unpack(from.packed(), to.fd())), HasSubstr("'output' is a symbolic link"));
  EXPECT_THAT(elsewhere.contents(), ElementsAre(Pair("victim", "old")));
  EXPECT_EQ(to.contents().at("log"), "new");
}

TEST(Unpack, LeavesRightFilesAloneAndNothingHalfWritten) {
  const Folder from;
  const Folder to;
  from.write("same", "1234");
  from.write("stale", "1234");
  to.write("same", "1234");
  to.write("stale", "4321");
  std::filesystem::create_hard_link(to / "same", to / "witness");
  ASSERT_EQ(verdict(unpack(from.packed(), to.fd())), "ok");
  EXPECT_TRUE(std::filesystem::equivalent(to / "same", to / "witness"));
  EXPECT_EQ(to.contents().at("stale"), "1234");

  const Folder fresh;
  const Progress stop = [](std::int64_t, std::int64_t) { return invalid("stopped"); };
  EXPECT_EQ(verdict(unpack(from.packed(), fresh.fd(), {.progress = stop})), "stopped");
  EXPECT_THAT(fresh.contents(), IsEmpty());
}

TEST(Unpack, GivesEverythingToTheOwner) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can give files away";
  const Folder from;
  const Folder to;
  from.write("a/b/c", "1");
  from.link("a/l", "b");
  ASSERT_EQ(verdict(unpack(from.packed(), to.fd(), {.owner = Owner{4321, 4322}})), "ok");
  for (const char* path : {"a", "a/b", "a/b/c", "a/l"}) {
    struct stat status{};
    lstat((to / path).c_str(), &status);
    EXPECT_THAT(std::pair(status.st_uid, status.st_gid), Pair(4321, 4322)) << path;
  }
  EXPECT_THAT(verdict(Packer({.owner = 1234}).add(to.fd(), "a", "a")), HasSubstr("another user"));
}

}  // namespace
}  // namespace sheaf::files
