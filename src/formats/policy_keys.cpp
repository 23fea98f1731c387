#include "formats/policy_keys.h"

#include "formats/opening_hours.h"
#include "model/policy_name.h"

namespace sheaf::keys {
namespace {

Result<std::string> plain(std::string name) {
  SHEAF_TRY(check_policy_name(name, "a name"));
  return name;
}

}  // namespace

Result<std::string> name_in(const toml::node& value) { return text_in(value).and_then(plain); }

Result<Names> names_in(const toml::node& value) {
  Names names = SHEAF_TRY(list_in(value));
  for (const std::string& name : names) SHEAF_TRY(plain(name));
  return names;
}

Key caps(std::string_view name, Caps& target) {
  return {std::string(name), [&target](const toml::node& value, const Place& place) {
            const auto count = from_to(0, kMostInt);
            return read_table(value, place,
                              {key(place.key + ".running", target.running, count),
                               key(place.key + ".submitted", target.submitted, count),
                               key(place.key + ".cpus", target.cpus, count),
                               key(place.key + ".gpus", target.gpus, count),
                               key(place.key + ".memory", target.memory_mib, mib_in)});
          }};
}

Key windows(std::string_view name, Hours& target) {
  return key(name, target.windows,
             [&target](const toml::node& value) -> Result<std::vector<Window>> {
               target.text = SHEAF_TRY(list_in(value));
               if (!target.text.empty()) return parse_windows(target.text);
               return invalid("an empty list could mean always or never",
                              R"(for always, write "Mon-Sun")");
             });
}

}  // namespace sheaf::keys
