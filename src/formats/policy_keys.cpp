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

Result<Names> list_in(const toml::node& value) {
  if (value.is_string()) return Names{SHEAF_TRY(text_in(value))};
  return texts_in(value);
}

Result<Names> names_in(const toml::node& value) {
  Names names = SHEAF_TRY(list_in(value));
  for (const std::string& name : names) SHEAF_TRY(plain(name));
  return names;
}

Key caps(std::string_view name, Caps& target) {
  return {name, [&target](const toml::node& value, const Place& place) {
            const auto count = from_to(0, kMostInt);
            const Names full{place.key + ".running", place.key + ".submitted", place.key + ".cpus",
                             place.key + ".gpus", place.key + ".memory"};
            return read_table(
                value, place,
                {key(full[0], target.running, count), key(full[1], target.submitted, count),
                 key(full[2], target.cpus, count), key(full[3], target.gpus, count),
                 key(full[4], target.memory_mib, mib_in)});
          }};
}

Key windows(std::string_view name, Hours& target) {
  return key(name, target.windows, [&target](const toml::node& value) {
    target.text = list_in(value).value_or(Names{});
    return list_in(value).and_then(parse_windows);
  });
}

}  // namespace sheaf::keys
