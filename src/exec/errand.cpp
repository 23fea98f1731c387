#include "exec/errand.h"

#include "base/json_codec.h"

SHEAF_JSON(sheaf::keeper::Errand);
SHEAF_JSON(sheaf::keeper::PorterReport);
SHEAF_JSON(sheaf::Outcome);
