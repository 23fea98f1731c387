#include "net/splice.h"

#include <sys/socket.h>

#include <algorithm>

#include "net/wire.h"

namespace sheaf::net {

struct Splice::Parts {
  void read() {
    if (room == 0 || std::exchange(is_reading, true)) return;
    block.resize(static_cast<std::size_t>(std::min(room, kLargestPiece)));
    wire.read_some(block, [this](std::size_t count) {
      if (count == 0) return say({FrameKind::end});
      is_reading = false;
      room -= static_cast<std::int64_t>(count);
      say({.kind = FrameKind::data, .bytes = block.substr(0, count)});
      read();
    });
  }

  void write() {
    if (!writing.empty()) return;
    writing = std::exchange(unwritten, {});
    if (writing.empty() && is_ending) shutdown(wire.channel().descriptor(), SHUT_WR);
    if (writing.empty()) return;
    wire.write_all(writing, [this](bool whole) {
      if (!whole) return say({FrameKind::deaf});
      say({.kind = FrameKind::credit, .value = std::ssize(std::exchange(writing, {}))});
      write();
    });
  }

  std::string block;
  std::string writing;
  Wire wire;
  std::function<void(Frame)> say;
  std::int64_t room = kWindow;
  std::string unwritten;
  bool is_reading = false;
  bool is_ending = false;
};

Splice::Splice(Loop& loop, Channel channel, std::function<void(Frame)> say)
    : parts_(new Parts{.wire = Wire(loop, std::move(channel)), .say = std::move(say)}) {
  parts_->read();
}

Splice::~Splice() = default;

bool Splice::hear(const Frame& frame) {
  Parts& its = *parts_;
  if (frame.kind == FrameKind::credit)
    its.room += std::clamp<std::int64_t>(frame.value, 0, kWindow - its.room);
  if (frame.kind == FrameKind::data) its.unwritten += frame.bytes;
  if (frame.kind == FrameKind::end) its.is_ending = true;
  its.read();
  its.write();
  return std::ssize(its.unwritten) <= kWindow;
}

}  // namespace sheaf::net
