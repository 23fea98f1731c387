#include "exec/protocol.h"

#include "base/json_codec.h"

SHEAF_JSON(sheaf::keeper::Command);
SHEAF_JSON(sheaf::keeper::Setup);
SHEAF_JSON(sheaf::keeper::Status);
