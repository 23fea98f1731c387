// The JSON of the policy's routes.

#include "base/json_codec.h"
#include "model/policy_views.h"

SHEAF_JSON(std::vector<sheaf::QueueView>);
SHEAF_JSON(sheaf::SharesView);
SHEAF_JSON(sheaf::PolicyReport);
SHEAF_JSON(sheaf::PastJobs);
SHEAF_JSON(sheaf::Policy);
