// The JSON of the list of tasks.

#include "base/json_codec.h"
#include "model/task_list.h"

SHEAF_JSON(sheaf::TaskQuery);
SHEAF_JSON(sheaf::TaskPage);
SHEAF_JSON(std::string);
