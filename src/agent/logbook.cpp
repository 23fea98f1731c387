#include "agent/logbook.h"

#include <algorithm>

#include "base/json_codec.h"
#include "base/log.h"
#include "base/posix.h"

SHEAF_JSON(sheaf::agent::LogbookPage);

namespace sheaf::agent {
namespace {

// Tasks may end a thousand times a second.
constexpr Seconds kWritingDelay{5};

}  // namespace

Logbook::Logbook(net::Loop& loop, std::string path) : path_(std::move(path)), writing_(loop) {
  const Result<LogbookPage> page = read_file(path_).and_then(from_json<LogbookPage>);
  if (page) page_ = *page;
  if (page || page.error().code == ErrorCode::not_found) return;
  log::error("{}: {}; `sheaf owner auto` lends the machine again", path_, page.error().message);
  page_.presence = Presence::here;
}

Logbook::~Logbook() {
  if (writing_.is_set()) std::ignore = write();
}

Presence Logbook::presence(Instant now) const {
  return now >= page_.lapse.value_or(Instant::max()) ? Presence::automatic : page_.presence;
}

Result<void> Logbook::set_presence(Presence presence, std::optional<Instant> lapse) {
  page_.presence = presence;
  page_.lapse = lapse;
  return write();
}

void Logbook::give(const std::string& user, Duration cpu_time) {
  const auto known = std::ranges::find(page_.given, user, &Gift::user);
  Gift& gift = known != page_.given.end() ? *known : page_.given.emplace_back(Gift{user});
  ++gift.attempts;
  gift.latest_time = wall_clock();
  if (!gift.first_time) gift.first_time = gift.latest_time;
  gift.cpu_hours += std::chrono::duration<double, std::ratio<3600>>(cpu_time).count();
  if (writing_.is_set()) return;
  writing_.after(kWritingDelay, [this] {
    if (const Result<void> written = write(); !written) log::warn("{}", written.error().message);
  });
}

Result<void> Logbook::write() {
  writing_.cancel();
  return replace_file(path_, to_json(page_));
}

}  // namespace sheaf::agent
