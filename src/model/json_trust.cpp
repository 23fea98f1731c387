// The JSON of invitations, members and users.

#include "base/json_codec.h"
#include "model/trust.h"

SHEAF_JSON(sheaf::Invitation);
SHEAF_JSON(sheaf::InvitationView);
SHEAF_JSON(sheaf::Application);
SHEAF_JSON(sheaf::Identity);
SHEAF_JSON(sheaf::Grant);
SHEAF_JSON(sheaf::UserView);
SHEAF_JSON(std::vector<sheaf::InvitationView>);
SHEAF_JSON(std::vector<sheaf::UserView>);
SHEAF_JSON(std::vector<sheaf::RouteView>);
