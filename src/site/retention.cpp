#include "site/retention.h"

#include <algorithm>

#include "base/posix.h"

namespace sheaf::site {

Retention::Retention(net::Loop& loop, Driver& driver, store::Archive& archive,
                     const SiteSettings& settings)
    : driver_(driver),
      archive_(archive),
      keep_jobs_(settings.keep_jobs),
      keep_accounts_(settings.keep_accounts),
      timer_(loop) {
  // A site that is never up for long must purge too.
  timer_.after({}, [this] { look(); });
}

void Retention::look_later() {
  using namespace std::chrono_literals;
  const Duration shortest = std::min(keep_jobs_, keep_accounts_);
  timer_.after(std::clamp<Duration>(shortest / 8, 250ms, 24h), [this] { look(); });
}

void Retention::look() {
  const Instant now = wall_clock();
  const Purge purge{now - keep_jobs_, now - keep_accounts_};
  const Result<bool> is_due = archive_.read(
      [&](store::Reader& reader) -> Result<bool> { return reader.has_work_for(purge); });
  if (!is_due.value_or(false)) return look_later();
  driver_.record(purge);
  driver_.when_stored([this](const Result<void>& stored) { stored ? look() : look_later(); });
}

}  // namespace sheaf::site
