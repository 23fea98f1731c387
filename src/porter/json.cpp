#include "base/json_codec.h"
#include "porter/berth.h"
#include "porter/holdings.h"
#include "porter/posting.h"

SHEAF_JSON(sheaf::porter::Claim);
SHEAF_JSON(sheaf::porter::Posting);
SHEAF_JSON(sheaf::porter::Ticket);
