#include <sys/socket.h>

#include <array>
#include <atomic>
#include <list>
#include <mutex>
#include <thread>

#include "base/json.h"
#include "base/sha256.h"
#include "files/check.h"
#include "files/intake.h"
#include "files/rig.h"

namespace sheaf::files {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class Transfer : public testing::Test {
 protected:
  // Gives the bytes that passed, and leaves each end's verdict.
  std::int64_t pushed(const Parcel& parcel, std::int64_t cut_after = kNoLimit,
                      const ReceiveOptions& options = {}) {
    return converse([&](net::Channel channel) { sent = push(channel, parcel); },
                    [&](net::Channel channel) { received = receive(channel, blobs, options); },
                    cut_after);
  }

  std::int64_t pulled_into(const Folder& folder, std::int64_t cut_after = kNoLimit) {
    count = {};
    return converse(
        [&](net::Channel channel) { landed = pull_into(channel, folder.fd(), {}, count); },
        [&](net::Channel channel) { static_cast<void>(serve(channel, from.packed())); }, cut_after);
  }

  [[nodiscard]] bool blobs_hold(const Folder& folder) const {
    const Folder to;
    const auto tree = blobs.tree(received.value_or(""));
    return tree && unpack(blobs.parcel(*tree), to.fd()) && to.contents() == folder.contents();
  }

  Folder from;
  Folder store;
  Blobs blobs{store / "blobs", true};
  Result<Digest> sent;
  Result<Digest> received;
  Result<void> landed;
  Pulled count;
};

TEST_F(Transfer, SendsEachContentOnceAndCompressed) {
  from.write("noise", noise(5 * kMiB));
  from.write("copy of noise", noise(5 * kMiB));
  from.write("zeros", std::string(20 * kMiB, '\0'));
  for (int i = 0; i < 300; ++i) from.write("many/" + std::to_string(i), std::string(i, 'x'));
  EXPECT_LT(pushed(from.packed()), 5 * kMiB + kMiB / 2);
  EXPECT_EQ(verdict(sent), "ok");
  EXPECT_EQ(sent.value_or("a"), received.value_or("b"));
  EXPECT_TRUE(blobs_hold(from));

  from.write("new", "one more");
  EXPECT_LT(pushed(from.packed()), 32 * kKiB);
  EXPECT_TRUE(blobs_hold(from));
}

TEST_F(Transfer, ResumesWhereItBroke) {
  from.write("big", noise(8 * kMiB));
  pushed(from.packed(), 6 * kMiB);
  ASSERT_FALSE(sent || received);
  EXPECT_EQ(sent.error().code, ErrorCode::unreachable);
  EXPECT_EQ(blobs.size_of(sha256_hex(noise(8 * kMiB))), std::nullopt);
  EXPECT_LT(pushed(from.packed()), 3 * kMiB);
  EXPECT_TRUE(blobs_hold(from));
}

TEST_F(Transfer, StartsAgainIfTheBeginningWasDamaged) {
  from.write("big", noise(kMiB));
  store.write("blobs/partial/" + sha256_hex(noise(kMiB)), "not how it begins");
  pushed(from.packed());
  EXPECT_TRUE(blobs_hold(from));
}

TEST_F(Transfer, AWrongHashIsRefusedAtBothEndsAndLeavesNothing) {
  from.write("a", "right");
  from.write("b", noise(8 * kMiB));
  const Parcel parcel = from.packed();
  from.write("a", "wrong");
  pushed(parcel);
  EXPECT_THAT(verdict(sent), HasSubstr("'a' arrived with a wrong hash"));
  EXPECT_EQ(verdict(received), verdict(sent));
  EXPECT_THAT(blobs.list(), IsEmpty());
}

TEST_F(Transfer, ARefusalComesBeforeAnyBytes) {
  from.write("big", noise(kMiB));
  const auto admit = [](const Tree& /*tree*/, std::int64_t missing) -> Result<void> {
    return invalid("no room for " + std::to_string(missing / kMiB));
  };
  EXPECT_LT(pushed(from.packed(), kNoLimit, {.admit = admit}), kKiB);
  EXPECT_EQ(verdict(sent), "no room for 1");

  pushed({.tree = {.entries = {file_entry("../escape")}}});
  EXPECT_THAT(verdict(sent), HasSubstr("'../escape'"));
  EXPECT_THAT(blobs.list(), IsEmpty());
}

TEST_F(Transfer, ADigestOutsideTheTreeIsNotServed) {
  const Digest secret = blobs.put("secret").value_or("");
  converse(
      [&](net::Channel channel) {
        Wire wire(channel);
        std::string body;
        append_number(body, 6);
        append_number(body, 0);
        ASSERT_TRUE(wire.write(Frame::ask) && read_offer(wire));
        ASSERT_TRUE(wire.write(Frame::want, body + secret));
        EXPECT_THAT(verdict(wire.read(body)), HasSubstr("not offered"));
      },
      [&](net::Channel channel) { EXPECT_FALSE(serve(channel, blobs.parcel({}))); });
}

TEST_F(Transfer, OfManyWhoWantABlobOneFetchesIt) {
  from.write("shared", noise(16 * kMiB));
  for (TaskIndex task = 0; task < 9; ++task) from.write(std::to_string(task), noise(task + 1));
  Parcel parcel = from.packed();
  for (TaskIndex task = 0; task < 9; ++task) parcel.tree.entries.at(task).tasks = IndexSet(task);
  std::atomic<int> reads = 0;
  parcel.open = [&reads, open = parcel.open](const Entry& entry) {
    ++reads;
    return open(entry);
  };
  const Digest name = sha256_hex(to_json(parcel.tree));
  std::mutex mutex;
  std::list<std::jthread> servers;
  const Dial dial = [&]() -> Result<net::Channel> {
    std::array<int, 2> ends{};
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
    const std::scoped_lock lock(mutex);
    servers.emplace_back([&parcel, end = ends[1]] {
      net::Channel channel{Fd(end)};
      EXPECT_EQ(verdict(serve(channel, parcel)), "ok");
    });
    return net::Channel(Fd(ends[0]));
  };
  std::list<std::jthread> pullers;
  for (TaskIndex task = 0; task < 8; ++task) {
    pullers.emplace_back([&, task] {
      EXPECT_THAT(pull(dial, name, blobs, {.task = task}).value_or(Tree{}).entries, SizeIs(2));
    });
  }
  pullers.clear();
  servers.clear();
  EXPECT_EQ(reads, 8 + 1);
  const Dial never = [] { return invalid("dialled"); };
  EXPECT_EQ(verdict(pull(never, name, blobs, {.task = 3})), "ok");
  EXPECT_EQ(verdict(pull(never, name, blobs, {.task = 8})), "dialled");
}

TEST_F(Transfer, APullIntoAFolderResumesAndIsIncremental) {
  const Folder to;
  from.write("out/big", noise(8 * kMiB));
  from.write("out/small", "1");
  pulled_into(to, 6 * kMiB);
  EXPECT_FALSE(landed);
  EXPECT_FALSE(to.contents().contains("out/big"));
  EXPECT_LT(pulled_into(to), 3 * kMiB);
  EXPECT_TRUE(to.contents() == from.contents());

  from.write("out/small", "2");
  EXPECT_LT(pulled_into(to), kKiB);
  EXPECT_EQ(std::pair(count.files, count.unchanged), std::pair(1L, 1L));
  EXPECT_TRUE(to.contents() == from.contents());
}

TEST_F(Transfer, OneFileWithNoPlaceDoesNotHoldBackTheOthers) {
  const Folder to;
  from.write("a/x", "1");
  from.write("b", "2");
  to.link("a", store / ".");
  pulled_into(to);
  EXPECT_THAT(verdict(landed), HasSubstr("'a' is a symbolic link"));
  EXPECT_EQ(to.contents().at("b"), "2");
  EXPECT_THAT(store.contents(), IsEmpty());
}

TEST_F(Transfer, ABlobThatIsUsedOrArrivingIsNotRemoved) {
  const Digest digest = blobs.put("bytes").value_or("");
  std::filesystem::last_write_time(store / ("blobs/" + digest),
                                   std::filesystem::file_time_type::clock::now() - Seconds{9});
  const Blobs::Item stale = blobs.list().at(0);
  EXPECT_TRUE(blobs.touch(digest));
  EXPECT_FALSE(blobs.remove(stale));
  const auto claims = blobs.claims();
  ASSERT_TRUE(claims && claims->try_claim(digest));
  EXPECT_FALSE(blobs.remove(blobs.list().at(0)));
  claims->release_all();
  EXPECT_TRUE(blobs.remove(blobs.list().at(0)));
  EXPECT_THAT(blobs.list(), IsEmpty());
  EXPECT_FALSE(blobs.open("../blobs/partial/claims"));
}

}  // namespace
}  // namespace sheaf::files
