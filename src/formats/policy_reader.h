// policy_reader.h: the keys of a configuration file that make up its policy.
#pragma once

#include <optional>
#include <vector>

#include "formats/toml_keys.h"
#include "model/policy.h"

namespace sheaf {

class PolicyReader {
 public:
  // They fill this reader, so it must outlast them.
  [[nodiscard]] std::vector<keys::Key> keys();

  // Checks what one table says of another, which may come later in the file.
  [[nodiscard]] Result<Policy> finish();

 private:
  using Place = keys::Place;

  // A date and time as written, whose zone may not be known yet.
  struct Moment {
    Instant time{};
    bool is_local = true;
  };
  struct Placed {
    std::string text;
    std::optional<Place> place;
  };
  struct Period {
    Place place;
    Placed zone;
    std::optional<Moment> from;
    std::optional<Moment> until;
  };

  [[nodiscard]] static Result<Moment> moment_in(const toml::node& value, bool at_end_of_day);
  [[nodiscard]] static keys::Key placed(std::string_view name, Placed& target);
  // Also notes that each must be a group's name.
  [[nodiscard]] keys::Key naming_groups(keys::Key key);

  [[nodiscard]] Result<void> read_group(const toml::node& table, const Place& place);
  [[nodiscard]] Result<void> read_user(const toml::node& table, const Place& place);
  [[nodiscard]] Result<void> read_pool(const toml::node& table, const Place& place);
  [[nodiscard]] Result<void> read_queue(const toml::node& table, const Place& place);
  [[nodiscard]] Result<void> read_project(const toml::node& table, const Place& place);
  [[nodiscard]] Result<void> read_rule(const toml::node& table, const Place& place);
  [[nodiscard]] Result<void> read_licences(const toml::node& value, const Place& place);
  // These three are in peer_reader.cpp.
  [[nodiscard]] Result<void> read_peer(const toml::node& table, const Place& place);
  [[nodiscard]] Result<void> read_organisation(const toml::node& table, const Place& place);
  [[nodiscard]] Result<void> settle_peers();
  [[nodiscard]] Result<void> check_groups() const;
  [[nodiscard]] Result<void> settle_hours(Hours& hours, const Period& period) const;

  Policy policy_;
  std::vector<Queue> queues_;
  std::vector<Period> periods_;  // One for each queue.
  std::vector<Period> peer_periods_;
  std::vector<Place> group_places_;
  std::vector<Placed> named_groups_;
  Placed zone_;
};

}  // namespace sheaf
