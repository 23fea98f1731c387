// The JSON of the API.

#include "base/json_codec.h"
#include "model/batch.h"
#include "model/file_views.h"
#include "model/views.h"
#include "model/workflow.h"

SHEAF_JSON(sheaf::Submission);
SHEAF_JSON(sheaf::Workflow);
SHEAF_JSON(sheaf::Batch);
SHEAF_JSON(sheaf::BatchReceipt);
SHEAF_JSON(sheaf::ControlOptions);
SHEAF_JSON(sheaf::JobView);
SHEAF_JSON(sheaf::JobDetail);
SHEAF_JSON(std::vector<sheaf::JobDetail>);
SHEAF_JSON(sheaf::Receipt);
SHEAF_JSON(sheaf::ControlReceipt);
SHEAF_JSON(sheaf::Explanation);
SHEAF_JSON(sheaf::SiteView);
SHEAF_JSON(sheaf::Shutdown);
SHEAF_JSON(sheaf::StorageView);
SHEAF_JSON(sheaf::LogSlice);
SHEAF_JSON(sheaf::SnapshotReceipt);
SHEAF_JSON(sheaf::Fetched);
SHEAF_JSON(std::vector<sheaf::TaskRef>);
SHEAF_JSON(std::vector<sheaf::JobView>);
SHEAF_JSON(std::vector<sheaf::ControlReceipt>);
SHEAF_JSON(std::vector<sheaf::LogFiles>);
SHEAF_JSON(std::vector<sheaf::Logs>);
SHEAF_JSON(std::vector<sheaf::NodeView>);
SHEAF_JSON(std::vector<sheaf::TaskGroup>);
