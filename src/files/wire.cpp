#include "files/wire.h"

#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>
#include <array>

#include "base/enum.h"
#include "base/text.h"

namespace sheaf::files {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kLengthBytes = 4;
constexpr std::size_t kGatherBytes = 32 * kKiB;
constexpr std::size_t kTooSmallToShrink = 128;
constexpr int kLevel = 1;  // The fastest that still codes entropy; it keeps up with gigabit links.
constexpr int kLongestPause = 64;
constexpr Seconds kBusyEvery{2};
constexpr Seconds kParting{2};

void append_bytes(std::string& text, std::uint64_t number, std::size_t count) {
  while (count-- > 0) text += static_cast<char>(number >> (8 * count));
}

std::uint64_t number_in(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const unsigned char byte : bytes) number = (number << 8) | byte;
  return number;
}

std::string refusal_of(const Error& error) {
  return fmt::format("{}\n{}\n{}", name_of(error.code), printable(error.message),
                     printable(error.hint));
}

Error error_in(std::string_view refusal) {
  const auto lines = split(refusal, '\n');
  if (lines.size() < 3) return out_of_step().value();
  return {.code = named<ErrorCode>(lines[0]).value_or(ErrorCode::invalid),
          .message = printable(lines[1]),
          .hint = printable(lines[2])};
}

}  // namespace

void append_number(std::string& body, std::int64_t number) {
  append_bytes(body, static_cast<std::uint64_t>(number), kNumberBytes);
}

std::int64_t take_number(std::string_view& body) {
  if (body.size() < kNumberBytes) return -1;
  const std::uint64_t number = number_in(body.substr(0, kNumberBytes));
  body.remove_prefix(kNumberBytes);
  return static_cast<std::int64_t>(number);
}

tl::unexpected<Error> out_of_step() {
  return invalid("the two ends of a transfer do not understand each other",
                 "use the same version of Sheaf on both machines");
}

Wire::Wire(net::Channel& channel)
    : channel_(channel),
      compressor_(nullptr, ZSTD_freeCCtx),
      decompressor_(nullptr, ZSTD_freeDCtx) {}

Wire::~Wire() = default;

Result<void> Wire::send(std::string_view bytes) {
  last_sent_ = Clock::now();
  Result<void> sent = channel_.write_all(bytes);
  if (sent) return sent;
  // The other end may have said why before it hung up.
  const auto patience = std::exchange(channel_.patience, Duration{0});
  std::string body;
  Result<Frame> parting = next_frame(body);
  while (parting && *parting == Frame::busy) parting = next_frame(body);
  channel_.patience = patience;
  over_ = true;
  return parting && *parting == Frame::refusal ? fail(error_in(body)) : sent;
}

Result<void> Wire::flush() {
  if (gathered_.empty()) return {};
  Result<void> sent = send(gathered_);
  gathered_.clear();
  return sent;
}

Result<void> Wire::write(Frame kind, std::string_view body) {
  gathered_ += static_cast<char>(kind);
  append_bytes(gathered_, body.size(), kLengthBytes);
  if (body.size() < kGatherBytes) {
    gathered_ += body;
    return gathered_.size() < kGatherBytes ? Result<void>() : flush();
  }
  SHEAF_TRY(flush());
  return send(body);
}

Result<void> Wire::write_chunk(std::string_view bytes) {
  if (bytes.size() < kTooSmallToShrink) return write(Frame::chunk, bytes);
  if (plain_chunks_ > 0) {
    --plain_chunks_;
    return write(Frame::chunk, bytes);
  }
  if (!compressor_) compressor_.reset(ZSTD_createCCtx());
  squeezed_.resize(bytes.size() - bytes.size() / 32);
  const std::size_t size = ZSTD_compressCCtx(compressor_.get(), squeezed_.data(), squeezed_.size(),
                                             bytes.data(), bytes.size(), kLevel);
  if (ZSTD_isError(size) == 0) {
    next_pause_ = 1;
    return write(Frame::zstd_chunk, {squeezed_.data(), size});
  }
  // It did not fit in less. Most such data goes on in the same way, so try ever more rarely.
  plain_chunks_ = std::exchange(next_pause_, std::min(2 * next_pause_, kLongestPause));
  return write(Frame::chunk, bytes);
}

Result<void> Wire::stay_alive() {
  if (Clock::now() - last_sent_ < kBusyEvery) return {};
  SHEAF_TRY(write(Frame::busy));
  return flush();
}

Result<void> Wire::read_exactly(std::span<char> room) {
  Result<void> filled = channel_.read_exactly(room);
  over_ = over_ || !filled;
  return filled;
}

Result<Frame> Wire::next_frame(std::string& body) {
  std::array<char, 1 + kLengthBytes> head{};
  SHEAF_TRY(read_exactly(head));
  const std::uint64_t length = number_in({&head[1], kLengthBytes});
  if (length > kChunkBytes) return out_of_step();
  body.resize(length);
  SHEAF_TRY(read_exactly(body));
  return static_cast<Frame>(head[0]);
}

Result<Frame> Wire::read(std::string& body) {
  SHEAF_TRY(flush());
  Frame kind = Frame::busy;
  while (kind == Frame::busy) kind = SHEAF_TRY(next_frame(body));
  if (kind == Frame::refusal) {
    over_ = true;
    return fail(error_in(body));
  }
  if (kind != Frame::zstd_chunk) return kind;
  std::swap(body, squeezed_);
  const auto size = ZSTD_getFrameContentSize(squeezed_.data(), squeezed_.size());
  if (size > kChunkBytes) return out_of_step();
  if (!decompressor_) decompressor_.reset(ZSTD_createDCtx());
  body.resize(size);
  if (ZSTD_decompressDCtx(decompressor_.get(), body.data(), body.size(), squeezed_.data(),
                          squeezed_.size()) != size) {
    return out_of_step();
  }
  return Frame::chunk;
}

Result<void> Wire::read_chunk(std::string& bytes, std::int64_t most) {
  const Frame kind = SHEAF_TRY(read(bytes));
  if (kind != Frame::chunk || bytes.empty() || std::ssize(bytes) > most) return out_of_step();
  return {};
}

Result<void> Wire::conclude(Result<void> result) {
  if (result) return flush();
  if (over_) return result;
  const auto patience = std::exchange(channel_.patience, kParting);
  if (write(Frame::refusal, refusal_of(result.error())) && flush()) {
    // Closing with bytes unread would reset the connection, and might lose the refusal.
    squeezed_.resize(kChunkBytes);
    const auto deadline = Clock::now() + kParting;
    while (Clock::now() < deadline && channel_.read_some(squeezed_)) continue;
  }
  channel_.patience = patience;
  return result;
}

}  // namespace sheaf::files
