#include "model/peer_link.h"

#include "base/json_codec.h"

SHEAF_JSON(sheaf::peer::Message);

namespace sheaf::peer {

// What any version's Report of an end says, whatever else it has.
struct Parting {
  std::string message;
};
BOOST_DESCRIBE_STRUCT(Parting, (), (message))

struct LastWord {
  std::string type;
  AttemptId ticket{};
  std::optional<Parting> outcome;
};
BOOST_DESCRIBE_STRUCT(LastWord, (), (type, ticket, outcome))

Result<Message> message_in(std::string_view line) {
  Result<Message> message = from_json<Message>(line);
  if (message) return message;
  const LastWord gist = from_json<LastWord>(line).value_or(LastWord{});
  if (gist.type != Report::kType || !gist.outcome) return message;
  const std::string why = "its site's report cannot be read (" + message.error().message + "): ";
  return Report{.ticket = gist.ticket,
                .state = State::failed,
                .outcome = Outcome{.reason = Reason::lost, .message = why + gist.outcome->message}};
}

}  // namespace sheaf::peer
