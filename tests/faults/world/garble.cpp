#include "faults/world/garble.h"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "base/json.h"
#include "fuzz/json_parts.h"

namespace sheaf::faults {
namespace {

namespace json = boost::json;

void change(json::value& value, Agenda& agenda) {
  static const json::value kOddities = json::parse(R"({
      "numbers": [0, 1, 2, 3, 97, -1, -1000000, 1000000, 2147483647, -2147483648, 1e300, 1e-300,
                  9223372036854775807, -9223372036854775807],
      "texts": ["", "a", "b", "g", "1-9", "running", "completed", "cancelled", "lost", "kept", "over",
                "0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"]})");
  const auto any_of = [&](const char* kind) {
    const json::array& all = kOddities.at(kind).as_array();
    return all[agenda.below(all.size())];
  };
  if (json::array* items = value.if_array(); items != nullptr && agenda.one_in(2)) {
    items->push_back(items->empty() ? json::object() : json::value(items->back()));
  } else if (items != nullptr) {
    items->clear();
  } else if (value.is_bool()) {
    value = !value.get_bool();
  } else if (value.is_string()) {
    value = any_of("texts");
  } else if (value.is_object()) {
    value = agenda.one_in(2) ? json::value() : json::object();
  } else {
    value = value.is_null() && agenda.one_in(3) ? json::object() : any_of("numbers");
  }
}

template <class Message>
void garble_any(Message& message, Agenda& agenda) {
  json::value tree = json::parse(to_json(message));
  std::vector<json::value*> all;
  collect(tree, all);
  change(*all[agenda.below(all.size())], agenda);
  if (Result<Message> changed = from_json<Message>(json::serialize(tree)))
    message = *std::move(changed);
}

}  // namespace

void garble(link::ToSite& message, Agenda& agenda) { garble_any(message, agenda); }
void garble(peer::Message& message, Agenda& agenda) { garble_any(message, agenda); }

}  // namespace sheaf::faults
