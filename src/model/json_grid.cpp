// The JSON of links between sites, and of the routes that concern them.

#include "base/json_codec.h"
#include "model/grid_views.h"
#include "model/peer_link.h"

SHEAF_JSON(sheaf::PeerRecord);
SHEAF_JSON(sheaf::VisitRecord);
SHEAF_JSON(sheaf::Peering);
SHEAF_JSON(sheaf::PeerRemoval);
SHEAF_JSON(sheaf::PeerView);
SHEAF_JSON(sheaf::PlanRequest);
SHEAF_JSON(sheaf::SealRequest);
SHEAF_JSON(sheaf::SealKit);
SHEAF_JSON(std::vector<sheaf::PeerView>);
SHEAF_JSON(std::vector<sheaf::OfferView>);
