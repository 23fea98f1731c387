// The JSON of accounting and monitoring.

#include "base/json_codec.h"
#include "model/allocation.h"
#include "model/backup.h"
#include "model/monitoring.h"
#include "model/report.h"

SHEAF_JSON(sheaf::AllocationRecord);
SHEAF_JSON(sheaf::Labels);
SHEAF_JSON(sheaf::Report);
SHEAF_JSON(sheaf::UsePage);
SHEAF_JSON(sheaf::Subscription);
SHEAF_JSON(sheaf::SubscriptionView);
SHEAF_JSON(sheaf::SubscriptionRecord);
SHEAF_JSON(sheaf::Bundle);
SHEAF_JSON(std::vector<sheaf::AllocationView>);
SHEAF_JSON(std::vector<sheaf::SeriesPoint>);
SHEAF_JSON(std::vector<sheaf::SiteWeather>);
SHEAF_JSON(std::vector<sheaf::SubscriptionView>);
SHEAF_JSON(std::vector<sheaf::AuditEntry>);
SHEAF_JSON(std::vector<sheaf::Finding>);
SHEAF_JSON(sheaf::BackupLabel);
SHEAF_JSON(sheaf::Error);
