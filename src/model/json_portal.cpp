// The JSON of the routes that a browser needs.

#include "base/json_codec.h"
#include "model/portal.h"

SHEAF_JSON(sheaf::PortalLink);
SHEAF_JSON(sheaf::SignInWays);
SHEAF_JSON(sheaf::SignIn);
SHEAF_JSON(sheaf::SessionView);
SHEAF_JSON(sheaf::Piece);
SHEAF_JSON(sheaf::DraftRequest);
SHEAF_JSON(sheaf::DraftView);
SHEAF_JSON(sheaf::ResultList);
SHEAF_JSON(sheaf::DownloadRequest);
SHEAF_JSON(sheaf::DownloadLink);
SHEAF_JSON(sheaf::JobCount);
SHEAF_JSON(std::vector<sheaf::Form>);
