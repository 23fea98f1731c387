// The JSON of the routes under /v1/nodes/, and of an agent's own.

#include "base/json_codec.h"
#include "model/node_control.h"
#include "model/owner.h"

SHEAF_JSON(sheaf::NodeOptions);
SHEAF_JSON(sheaf::NodeReceipt);
SHEAF_JSON(sheaf::NodeDetail);
SHEAF_JSON(std::vector<sheaf::NodeReceipt>);
SHEAF_JSON(sheaf::OwnerView);
