// The JSON of reservations, in the store and in the API.

#include "base/json_codec.h"
#include "model/reservation_views.h"

SHEAF_JSON(sheaf::SlotRecord);
SHEAF_JSON(sheaf::ReservationRecord);
SHEAF_JSON(sheaf::ReservationRequest);
SHEAF_JSON(sheaf::ReservationView);
SHEAF_JSON(std::vector<sheaf::ReservationView>);
