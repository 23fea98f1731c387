#include "site/stories.h"

#include <gtest/gtest.h>

#include <memory>

#include "store/scratch_store.h"

namespace sheaf::site {
namespace {

TEST(Storyteller, AChildsRowNamesTheFolderOfItsOwnId) {
  const JobId id{7};
  const Actor ann{.user = {"here", "ann", 1000, 1000}};
  const Submission child{.terms = {.name = "child"},
                         .program = {.directory = "/home/ann", .has_own_folder = true}};
  const std::vector<Change> changes{
      JobContent{id, ann.user, std::make_shared<Submission>(child)}, TermsRecord{id, child.terms},
      JobRecord{
          .id = id, .user = ann.user, .standing = {.state = State::pending}, .tasks = {.total = 1}},
      Counters{.job = id}};
  store::ScratchStore disk;
  ASSERT_TRUE(disk.store.commit(changes));

  const TaskPage page = disk.read([&](store::Reader& reader) {
    return Storyteller(reader, ann, "here").page({.jobs = {TaskRef{id}}});
  });
  ASSERT_EQ(page.rows.size(), 1U);
  EXPECT_EQ(page.rows.front().directory, "/home/ann/" + folder_of_child(id));
}

}  // namespace
}  // namespace sheaf::site
