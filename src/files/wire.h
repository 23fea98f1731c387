// wire.h: the frames in which trees travel.
//
// A frame is a letter, a length of four bytes and a body. Numbers are big-endian. For each tree:
//
//   receiver  ask    Only if it dialled, and only once: the name of a manifest that it has, if any.
//   sender    offer  The manifest's size and name; then its chunks, unless the receiver has it.
//   receiver  want   The bytes that it lacks in all; then for some files, an offset and a digest.
//   sender    chunks Each of those files from its offset to its end. Then more wants, until:
//   receiver  done
//
// A sender that was dialled offers trees until it says `done` itself. In place of any frame, either
// end may say `busy`, to show that it is alive, or give up with a `refusal`.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/size.h"
#include "net/channel.h"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace sheaf::files {

// A later version of the protocol uses other letters for `ask` and `offer`.
enum class Frame : char {
  ask = 'A',
  offer = 'O',
  want = 'W',
  chunk = 'C',
  zstd_chunk = 'Z',
  busy = 'B',
  done = 'D',
  refusal = 'R',
};

inline constexpr std::int64_t kChunkBytes = 256 * kKiB;  // And the most that any body has.
inline constexpr std::size_t kNumberBytes = 8;
inline constexpr std::size_t kDigestBytes = 64;

void append_number(std::string& body, std::int64_t number);
// Removes it from the front. Gives a negative number if there is none.
[[nodiscard]] std::int64_t take_number(std::string_view& body);

[[nodiscard]] tl::unexpected<Error> out_of_step();

class Wire {
 public:
  explicit Wire(net::Channel& channel);
  ~Wire();

  // Small frames gather, and leave before the next read at the latest.
  [[nodiscard]] Result<void> write(Frame kind, std::string_view body = {});
  [[nodiscard]] Result<void> flush();
  // Compresses it, unless that has not paid of late.
  [[nodiscard]] Result<void> write_chunk(std::string_view bytes);
  // Call it often during long work, so that the other end does not lose patience.
  [[nodiscard]] Result<void> stay_alive();

  // Passes over `busy`, gives a refusal as its error, and turns a `zstd_chunk` into a `chunk`.
  [[nodiscard]] Result<Frame> read(std::string& body);
  // It must have between 1 and `most` bytes.
  [[nodiscard]] Result<void> read_chunk(std::string& bytes, std::int64_t most);

  // Sends what is left, or tells the other end why this one gives up. Gives its argument.
  [[nodiscard]] Result<void> conclude(Result<void> result);

 private:
  [[nodiscard]] Result<void> send(std::string_view bytes);
  [[nodiscard]] Result<void> read_exactly(std::span<char> room);
  [[nodiscard]] Result<Frame> next_frame(std::string& body);

  net::Channel& channel_;
  std::string gathered_;
  std::string squeezed_;
  std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> compressor_;
  std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> decompressor_;
  int plain_chunks_ = 0;  // To send before compression gets another try.
  int next_pause_ = 1;
  std::chrono::steady_clock::time_point last_sent_ = std::chrono::steady_clock::now();
  bool over_ = false;  // The other end has refused, or gone.
};

}  // namespace sheaf::files
