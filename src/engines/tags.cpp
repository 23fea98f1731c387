#include "engines/tags.h"

#include <fmt/core.h>

#include "base/sha256.h"
#include "engines/engine.h"

namespace sheaf::engines {
namespace {

constexpr std::size_t kMarkLength = 8;
constexpr std::size_t kOwnLength = 12;

}  // namespace

Tags::Tags(const std::string& secret, const std::string& engine)
    : seed_(sha256_hex(secret + " " + engine)), mark_(digest("mark", 0).substr(0, kMarkLength)) {}

std::string Tags::of(AttemptId attempt, std::string_view label) const {
  return fmt::format("{}{}-{}{}", kTagStart, label, mark_,
                     digest("attempt", raw(attempt)).substr(0, kOwnLength));
}

std::string Tags::of_inputs(JobId job) const {
  return fmt::format("{}inputs-{}{}", kTagStart, mark_,
                     digest("inputs", raw(job)).substr(0, kOwnLength));
}

std::string Tags::of_account(std::uint32_t uid) const {
  return fmt::format("{}-{}", uid, digest("account", uid).substr(0, kOwnLength));
}

bool Tags::is_ours(std::string_view name) const {
  constexpr std::size_t kTail = kMarkLength + kOwnLength;
  return name.starts_with(kTagStart) && name.size() > kTail &&
         name.substr(name.size() - kTail, kMarkLength) == mark_ &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == std::string::npos;
}

std::string Tags::key_of(AttemptId ticket) const {
  return fmt::format("{}.{}", raw(ticket), digest("pilot", raw(ticket)));
}

std::string Tags::digest(std::string_view purpose, std::uint64_t id) const {
  return sha256_hex(fmt::format("{} {} {}", purpose, id, seed_));
}

}  // namespace sheaf::engines
