// tidings.h: the tables of subscriptions, of notices that wait to be sent, and of the audit log.
#pragma once

#include <vector>

#include "model/monitoring.h"
#include "store/database.h"

namespace sheaf::store {

void write(Database& db, const SubscriptionRecord& record);
void write(Database& db, const NoticeRecord& record);
void write(Database& db, const NoticesSent& sent);
void write(Database& db, const AlarmRecord& alarm);
void write(Database& db, const AuditEntry& entry);

struct AuditFilter {
  Instant since{};
  std::optional<std::string> user;
  std::optional<std::string> action;  // In full, or its first part.
  std::optional<std::int64_t> before;
  std::int64_t limit = 0;
};

// Valid inside Archive::read.
class Tidings {
 public:
  explicit Tidings(Database& database) : db_(database) {}

  // With those that are over, whose ids are not given out again.
  [[nodiscard]] std::vector<SubscriptionRecord> subscriptions();
  [[nodiscard]] std::vector<AlarmRecord> alarms();
  [[nodiscard]] std::vector<std::string> destinations();

  struct Waiting {
    Bundle bundle;  // Only the counts and the events.
    std::int64_t last = 0;
    std::int64_t last_stale = 0;  // 0 if none is.
  };
  [[nodiscard]] Waiting waiting_for(const std::string& destination, std::int64_t most_listed,
                                    Instant stale_before);

  // Newest first.
  [[nodiscard]] std::vector<AuditEntry> audit(const AuditFilter& filter);

 private:
  Database& db_;
};

}  // namespace sheaf::store
