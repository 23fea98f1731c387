// frame.h: what a keeper says to the client of its interactive job, and to its job's home site.
//
// Sites and agents only pass frames on, and drop them when they cannot. The two ends number and
// repeat them (exec/ledger.h), so a terminal outlasts a broken link or a restart on the way.
//
// A *call* is one connection from the job to its site's API (exec/keeper/hatch.h), and has a
// session of its own. Its frames are numbered but never repeated: an end that misses one says
// `exit`, and the job's client tries again.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <string>

#include "base/size.h"
#include "base/time.h"

namespace sheaf {

enum class FrameKind : std::uint8_t {
  beat,    // `number` is that of the next frame.
  rewind,  // Frames were lost: repeat all that have not been acknowledged.
  open,    // A new channel, to the port `value`. From the keeper: its program has begun.
  data,
  end,     // Of the speaker's bytes on the channel.
  deaf,    // The speaker takes no more bytes on it.
  credit,  // It has passed on `value` bytes, and so has room for as many.
  signal,
  resize,  // `value` is rows * 65536 + columns.
  exit,
};
BOOST_DESCRIBE_ENUM(FrameKind, beat, rewind, open, data, end, deaf, credit, signal, resize, exit)

struct Frame {
  FrameKind kind = FrameKind::beat;
  std::uint32_t channel = 0;
  std::int64_t value = 0;
  std::string bytes;

  std::string session;  // Made by the keeper, so that no frame strays to another attempt.
  std::uint64_t number = 0;
  std::uint64_t heard = 0;  // How many of the other end's frames the speaker has.
  bool is_call = false;
};
BOOST_DESCRIBE_STRUCT(Frame, (), (kind, channel, value, bytes, session, number, heard, is_call))

// The bytes that one channel may have on their way, and one frame.
inline constexpr std::int64_t kWindow = 256 * kKiB;
inline constexpr std::int64_t kLargestPiece = 64 * kKiB;

// Ends the call that the frame is of.
[[nodiscard]] inline Frame hang_up_on(const Frame& frame) {
  return {.kind = FrameKind::exit, .session = frame.session, .is_call = true};
}

// How many calls one attempt may have open, and how much silence ends one.
inline constexpr std::size_t kMostCalls = 64;
inline constexpr Seconds kCallPatience{60};

}  // namespace sheaf
