#include "net/link.h"

#include <array>
#include <string>

#include "base/size.h"
#include "net/wire.h"

namespace sheaf::net {
namespace {

// Room for the largest script and environment, with every byte escaped.
constexpr std::size_t kLongestMessage = 64 * kMiB;
// For an end that keeps talking, and does not listen.
constexpr std::size_t kLongestBacklog = 1024 * kMiB;
constexpr std::size_t kReadSize = 16 * kKiB;
constexpr int kBeatsInPatience = 4;

}  // namespace

struct Link::Stream {
  Stream(Loop& given_loop, Channel channel, Handlers given)
      : loop(given_loop),
        wire(loop, std::move(channel)),
        handlers(std::make_shared<Handlers>(std::move(given))) {}

  void read() {
    wire.read_some(block, [this](std::size_t length) {
      silent_beats = 0;
      length == 0 || partial.size() > kLongestMessage ? close() : deliver({block.data(), length});
    });
  }

  void deliver(std::string_view bytes) {
    const std::weak_ptr alive = life;
    const std::shared_ptr called = handlers;
    for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;) {
      const std::string line = std::exchange(partial, {}).append(bytes.substr(0, end));
      if (!line.empty()) called->on_message(line);
      if (alive.expired()) return;
      bytes.remove_prefix(end + 1);
    }
    partial += bytes;
    read();
  }

  void send(std::string_view message) {
    // The reader then finds the link closed.
    if (queued.size() > kLongestBacklog) return wire.channel().leash().cut();
    const bool first = queued.empty();
    queued.append(message).push_back('\n');
    if (!first) return;
    loop.post([this, alive = std::weak_ptr(life)] {
      if (!alive.expired()) write();
    });
  }

  // A failed write is left for the reader to report, after what the other end had already sent.
  void write() {
    if (!sending.empty() || queued.empty()) return;
    sending = std::exchange(queued, {});
    wire.write_all(sending, [this](bool whole) {
      if (!whole) return;
      sending.clear();
      write();
    });
  }

  // Silence is counted in beats, so that time in which this end was stopped is not held against the
  // other. A heartbeat is an empty line.
  void beat(Duration interval) {
    pulse->after(interval, [this, interval] {
      if (++silent_beats > kBeatsInPatience) {
        close();
        return;
      }
      send("");
      beat(interval);
    });
  }

  void close() {
    wire.cancel();
    if (pulse) pulse->cancel();
    std::shared_ptr(handlers)->on_close();
  }

  Loop& loop;
  Wire wire;
  std::shared_ptr<Handlers> handlers;  // Shared with a call that may destroy the link.
  std::shared_ptr<char> life = std::make_shared<char>();
  std::unique_ptr<Timer> pulse;
  int silent_beats = 0;
  std::array<char, kReadSize> block;
  std::string partial;
  std::string queued;
  std::string sending;
};

Link::Link(Loop& loop, Channel channel, Handlers handlers)
    : stream_(std::make_unique<Stream>(loop, std::move(channel), std::move(handlers))) {
  stream_->read();
  const Channel& held = stream_->wire.channel();
  if (!held.is_secure() || !held.patience) return;
  const Duration interval = *held.patience / kBeatsInPatience;
  stream_->pulse = std::make_unique<Timer>(loop);
  stream_->beat(interval);
}

Link::~Link() = default;

void Link::send(std::string_view message) { stream_->send(message); }
void Link::flush() { stream_->write(); }

}  // namespace sheaf::net
