#include "formats/monitoring_config.h"

#include "formats/destinations.h"

namespace sheaf {
namespace {

using namespace keys;

constexpr double kUsualFreePercent = 5;

Result<Names> webhooks_in(const toml::node& value) {
  Names starts = SHEAF_TRY(list_in(value));
  for (const std::string& start : starts) SHEAF_TRY(check_plain_url(start));
  return starts;
}

Result<std::string> sender_in(const toml::node& value) {
  std::string address = SHEAF_TRY(text_in(value));
  SHEAF_TRY(check_mail_address(address, std::nullopt));
  return address;
}

Result<void> read_least_free(const toml::node& value, NodeCheck& check) {
  const std::string text = text_in(value).value_or("");
  std::string_view rest = trim(text);
  if (!rest.ends_with('%'))
    return mib_in(value).map([&](std::int64_t mib) { check.min_free_mib = mib; });
  check.min_free_percent = take_decimal(rest).value_or(0);
  if (trim(rest) == "%" && check.min_free_percent > 0 && check.min_free_percent <= 100) return {};
  return invalid(R"(expected a size such as "20G", or a part such as "5%")");
}

}  // namespace

Result<void> read_notify(const toml::node& table, const Place& place, NotifySettings& notify) {
  return read_table(
      table, place,
      {key("notify.sendmail", notify.sendmail, path_in), key("notify.from", notify.from, sender_in),
       key("notify.mail_domains", notify.mail_domains, list_in),
       key("notify.webhooks", notify.webhooks, webhooks_in),
       key("notify.bundle", notify.bundle, seconds_in),
       key("notify.disk_percent", notify.disk_percent, from_to(1, 100))});
}

Result<void> read_check(const toml::node& table, const Place& place,
                        std::vector<NodeCheck>& checks) {
  NodeCheck check;
  SHEAF_TRY(read_table(
      table, place,
      {key("node.check.name", check.name, text_in),
       key("node.check.disk", check.disk, path_in),
       {"node.check.min_free",
        [&](const toml::node& value, const Place& at) {
          return read_least_free(value, check).map_error(std::bind_front(&Place::blame, &at));
        }},
       key("node.check.process", check.process, text_in),
       key("node.check.command", check.command, lines_in),
       key("node.check.every", check.every, period_in),
       key("node.check.drain", check.drain, flag_in)}));
  const std::array kinds{check.disk, check.process, check.command};
  if (std::ranges::count(kinds, "") != 2)
    return place.refuse("it needs exactly one of `disk`, `process` and `command`");
  const bool has_least = check.min_free_mib > 0 || check.min_free_percent > 0;
  if (has_least && check.disk.empty()) return place.refuse("`min_free` goes with `disk`");
  if (!has_least && !check.disk.empty()) check.min_free_percent = kUsualFreePercent;
  if (check.name.empty())
    check.name = check.disk + check.process + std::string(split(trim(check.command), '\n').front());
  return add_named(checks, std::move(check), place);
}

}  // namespace sheaf
