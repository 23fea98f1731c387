// The JSON of the store and of agent links.

#include "base/json_codec.h"
#include "model/link.h"
#include "model/records.h"

SHEAF_SPARSE_JSON(sheaf::JobRecord);
SHEAF_SPARSE_JSON(sheaf::Terms);
SHEAF_SPARSE_JSON(sheaf::Program);
SHEAF_SPARSE_JSON(sheaf::AttemptRecord);
SHEAF_JSON(sheaf::NodeRecord);
SHEAF_JSON(sheaf::Tree);
SHEAF_JSON(sheaf::Frame);
SHEAF_JSON(std::vector<std::string>);
SHEAF_JSON(sheaf::link::ToSite);
SHEAF_JSON(sheaf::link::ToAgent);
