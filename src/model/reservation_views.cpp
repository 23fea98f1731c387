#include "model/reservation_views.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "model/limits.h"
#include "model/policy_name.h"

namespace sheaf {
namespace {

// So that "now" still is when the request arrives, from a machine whose clock is a little slow.
constexpr Seconds kLateness{30};

Result<void> check_name(const std::string& name) {
  if (name.empty()) return {};
  SHEAF_TRY(check_policy_name(name, "the name of a reservation"));
  if (name.find('.') == std::string::npos && (name.front() < '0' || name.front() > '9')) return {};
  return invalid(in_quotes(name) + " would be taken for a reservation's number or part",
                 "choose a name that begins with a letter, and has no dot");
}

Result<void> check_part(const PartRequest& part) {
  SHEAF_TRY(check(part.terms));
  const Request& request = part.terms.request;
  if (!request.time) return invalid("a reservation needs a length", "give one with --time");
  if (!request.licences.empty()) return invalid("licences cannot be reserved");
  if (request.benchmark) return invalid("a reservation's length does not scale by a benchmark");
  if (part.transfer_bytes < 0) return invalid("a transfer cannot be of less than nothing");
  return {};
}

Result<void> check_times(const ReservationRequest& request, Instant now) {
  const std::vector<Instant>& starts = request.starts;
  if (!starts.empty() && request.begin) return invalid("give a fixed start or a window, not both");
  if (!starts.empty() && starts.front() + kLateness < now) {
    return invalid(fmt::format("its start was {} ago",
                               in_words(std::chrono::floor<Seconds>(now - starts.front()))));
  }
  Duration length{};
  for (const PartRequest& part : request.parts) {
    const Duration own = part.terms.request.time.value_or(Seconds{});
    length = request.in_turn ? length + own : std::max(length, own);
  }
  for (std::size_t at = 1; at < starts.size(); ++at) {
    if (starts[at] < starts[at - 1] + length)
      return invalid(fmt::format("at {}, it would last into its next time", in_words(length)));
  }
  const Instant first = std::max(starts.empty() ? request.begin.value_or(now) : starts[0], now);
  if ((starts.empty() ? first : starts.back()) > now + kMaxTime)
    return invalid("its start is more than 100 years away");
  if (request.deadline && *request.deadline <= now) return invalid("its deadline has passed");
  if (request.deadline && first + length > *request.deadline) {
    return invalid(
        fmt::format("{} do not fit between its earliest start and its deadline", in_words(length)));
  }
  return {};
}

}  // namespace

Result<void> check(const ReservationRequest& request, Instant now) {
  SHEAF_TRY(check_name(request.name));
  if (request.parts.empty() || std::ssize(request.parts) > kMaxParts)
    return invalid(fmt::format("a reservation has from 1 to {} parts", kMaxParts));
  if (std::ssize(request.starts) > kMaxRepeats)
    return invalid(fmt::format("a reservation can come {} times at most", kMaxRepeats));
  for (const PartRequest& part : request.parts) SHEAF_TRY(check_part(part));
  const bool is_personal = request.kind == ReservationKind::personal;
  if (request.users.empty() == (request.kind == ReservationKind::shared))
    return invalid("a shared reservation names its users, and no other does");
  if (std::ssize(join(request.users, ",")) > kMaxWordBytes)
    return invalid("its list of users is larger than " + bytes_in_words(kMaxWordBytes));
  if (!is_personal && request.parts.size() > 1)
    return invalid("a reservation for maintenance or for others has one part");
  if (is_personal && request.starts.size() > 1) {
    return invalid("only a reservation for maintenance or for others can repeat",
                   "an administrator can make one with --users");
  }
  if (request.force && request.kind != ReservationKind::maintenance)
    return invalid("only maintenance can be forced");
  return check_times(request, now);
}

}  // namespace sheaf
