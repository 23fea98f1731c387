#include "net/probe.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <random>

#include "base/size.h"

namespace sheaf::net {
namespace {

using Clock = std::chrono::steady_clock;

// A request is two bytes: how many blocks follow it, and how many are to follow its answer of one.
constexpr std::int64_t kBlockBytes = 64 * kKiB;
constexpr int kMostBlocks = 64;
constexpr int kMostRequests = 16;
constexpr Duration kLongEnough{150};

// A tunnel may compress.
std::string noise() {
  std::minstd_rand random(std::random_device{}());
  std::string block(kBlockBytes, '\0');
  std::ranges::generate(block, [&] { return static_cast<char>(random() >> 8U); });
  return block;
}

Result<void> send_blocks(Channel& channel, const std::string& block, int count) {
  for (; count > 0; --count) SHEAF_TRY(channel.write_all(block));
  return {};
}

Result<void> take_blocks(Channel& channel, std::string& block, int count) {
  for (; count > 0; --count) SHEAF_TRY(channel.read_exactly(block));
  return {};
}

Result<Clock::duration> exchange(Channel& channel, std::string& block, int out, int back) {
  const Clock::time_point start = Clock::now();
  std::array request{static_cast<char>(out), static_cast<char>(back)};
  SHEAF_TRY(channel.write_all({request.data(), request.size()}));
  SHEAF_TRY(send_blocks(channel, block, out));
  SHEAF_TRY(channel.read_exactly(std::span(request).first(1)));
  SHEAF_TRY(take_blocks(channel, block, back));
  return Clock::now() - start;
}

}  // namespace

Result<LinkSpeed> probe(Channel& channel) {
  std::string block = noise();
  SHEAF_TRY(exchange(channel, block, 0, 0));  // Until the other end is listening.
  const Clock::duration trip = SHEAF_TRY(exchange(channel, block, 0, 0));
  const auto speed = [&](bool outward) -> Result<std::int64_t> {
    for (int blocks = 1;; blocks *= 4) {
      const Clock::duration taken =
          SHEAF_TRY(exchange(channel, block, outward ? blocks : 0, outward ? 0 : blocks));
      if (blocks < kMostBlocks && taken < trip + kLongEnough) continue;
      const std::chrono::duration<double> flowing = std::max(taken - trip, taken / 2);
      return static_cast<std::int64_t>(static_cast<double>(blocks * kBlockBytes) / flowing.count());
    }
  };
  const std::int64_t to = SHEAF_TRY(speed(true));
  return LinkSpeed{to, SHEAF_TRY(speed(false)), std::chrono::ceil<Duration>(trip)};
}

Result<void> answer_probe(Channel& channel) {
  std::string block = noise();
  std::array<char, 2> request{};
  for (int count = 0; count < kMostRequests && channel.read_exactly(request); ++count) {
    SHEAF_TRY(take_blocks(channel, block, request[0]));
    SHEAF_TRY(channel.write_all("."));
    SHEAF_TRY(send_blocks(channel, block, request[1]));
  }
  return {};
}

}  // namespace sheaf::net
