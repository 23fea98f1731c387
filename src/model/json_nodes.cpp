// The JSON of the routes under /v1/nodes/.

#include "base/json_codec.h"
#include "model/node_control.h"

SHEAF_JSON(sheaf::NodeOptions);
SHEAF_JSON(sheaf::NodeReceipt);
SHEAF_JSON(sheaf::NodeDetail);
SHEAF_JSON(std::vector<sheaf::NodeReceipt>);
