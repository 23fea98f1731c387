// frame.h: what a client and the keeper of its interactive job say to each other.
//
// Sites and agents only pass frames on, and drop them when they cannot. The two ends number and
// repeat them (exec/ledger.h), so a terminal outlasts a broken link or a restart on the way.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <string>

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
};
BOOST_DESCRIBE_STRUCT(Frame, (), (kind, channel, value, bytes, session, number, heard))

}  // namespace sheaf
