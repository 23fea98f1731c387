#include "cli/up_options.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "classad/expr.h"
#include "model/limits.h"
#include "net/tcp.h"

namespace sheaf::cli {
namespace {

constexpr std::string_view kAuto = "auto";

Result<std::optional<int>> count_from(const GivenOption& option, int least, int most) {
  if (option.value == kAuto) return std::nullopt;
  const auto count = parse_integer<int>(option.value);
  if (count >= least && count <= most) return count;
  return fail(ErrorCode::usage, fmt::format("--{} takes a number from {} to {}, not {}",
                                            option.name, least, most, in_quotes(option.value)));
}

Result<std::optional<std::int64_t>> memory_from(const GivenOption& option) {
  if (option.value == kAuto) return std::nullopt;
  const auto bytes = parse_bytes(option.value, kMiB);
  if (bytes && *bytes > 0) return to_mib(*bytes);
  return fail(ErrorCode::usage,
              "--memory takes a size such as 16G, not " + in_quotes(option.value));
}

// "007" is a label, and so is a whole number too long to be one.
bool is_number(std::string_view text) {
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  const auto is_digit_at = [&](std::size_t at) {
    return at < digits.size() && std::isdigit(static_cast<unsigned char>(digits[at])) != 0;
  };
  if (!is_digit_at(0) || !is_digit_at(digits.size() - 1)) return false;
  if (digits.starts_with('0') && is_digit_at(1)) return false;
  if (text.find_first_of(".eE") == std::string_view::npos) {
    return parse_integer<std::int64_t>(text).has_value();
  }
  double value = 0;
  const char* const first = text.data();
  const auto [end, error] = std::from_chars(first, first + text.size(), value);
  return error == std::errc{} && end == first + text.size();
}

std::string literal_of(std::string_view text) {
  if (is_number(text)) return std::string(text);
  if (std::string word = lower(text); word == "true" || word == "false") return word;
  if (text.size() >= 2 && text.starts_with('"') && text.ends_with('"')) {
    text = text.substr(1, text.size() - 2);
  }
  return classad::quote(text);
}

// NAME= forgets one.
Result<void> change_attribute(std::vector<NamedValue>& attributes, std::string_view given) {
  const std::size_t equals = given.find('=');
  const std::string name(trim(given.substr(0, equals)));
  if (equals == std::string_view::npos || !classad::is_plain_name(name)) {
    return fail(ErrorCode::usage, "--attr takes NAME=VALUE, not " + in_quotes(given),
                "a name is a letter, then letters, digits and _");
  }
  std::erase_if(attributes, [&](const NamedValue& it) { return lower(it.name) == lower(name); });
  const std::string_view value = trim(given.substr(equals + 1));
  if (!value.empty()) attributes.push_back({name, literal_of(value)});
  return {};
}

Result<std::string> listen_from(const std::string& given) {
  if (given.empty()) return given;
  const auto address = net::Address::parse(given);
  if (address) return address->text();
  return fail(ErrorCode::usage, "--listen: " + address.error().message, address.error().hint);
}

// Port 0 picks one, and then stands for it, because tokens and members have been told.
Result<void> settle_listener(const SiteSettings& before, SiteSettings& after) {
  net::Address wanted = SHEAF_TRY(net::Address::parse_or_host(after.listen, net::kUsualPort));
  const std::uint16_t held = net::Address::parse(before.listen).value_or(net::Address()).port;
  if (wanted.port == 0) wanted.port = held;
  if (held == 0 || wanted.port != held) {
    wanted.port = net::port_of(SHEAF_TRY(net::listen_tcp(wanted)));
  } else if (wanted.text() != before.listen) {
    // The site itself may be holding the port.
    SHEAF_TRY(net::listen_tcp({wanted.host, 0}));
  }
  after.listen = wanted.text();
  return {};
}

Result<void> try_scratch(const std::string& folder) {
  SHEAF_TRY(make_folder(folder, 0711));
  if (access(folder.c_str(), W_OK | X_OK) == 0) return {};
  return os_error("cannot write in " + printable(folder));
}

}  // namespace

std::vector<Option> with_node_options(std::vector<Option> others) {
  others.insert(others.end(),
                {{"config", 0, "FILE", "a TOML file of settings"},
                 {"cpus", 0, "N", "CPUs to offer, which may be more than there are"},
                 {"memory", 0, "SIZE", "memory to offer, such as 16G"},
                 {"gpus", 0, "N", "GPUs to offer; by default those that nvidia-smi lists"},
                 {"attr", 0, "NAME=VALUE", "an attribute for jobs to ask for; NAME= forgets it"}});
  return others;
}

Result<UpOptions> with_changes(UpOptions options, const ParsedWords& words) {
  for (const GivenOption& option : words.options) {
    const auto& [name, value] = option;
    if (name == "name") options.name = value;
    if (name == "config") options.config = value.empty() ? "" : std::filesystem::absolute(value);
    if (name == "cpus") options.cpus = SHEAF_TRY(count_from(option, 1, kMaxCount));
    if (name == "gpus") options.gpus = SHEAF_TRY(count_from(option, 0, kMostGpus));
    if (name == "memory") options.memory_mib = SHEAF_TRY(memory_from(option));
    if (name == "attr") SHEAF_TRY(change_attribute(options.attributes, value));
    if (name == "listen") options.listen = SHEAF_TRY(listen_from(value));
    if (name == "agent" || name == "no-agent") options.agent = name == "agent";
  }
  auto settings = resolve_settings(options);
  if (!settings && settings.error().code == ErrorCode::not_found && !words.has("config")) {
    settings.error().hint =
        "put it back, or name its new place with --config; `sheaf up --config ''` forgets this "
        "file, and all that it set";
  }
  options.settings = SHEAF_TRY(std::move(settings));
  return options;
}

std::vector<std::string> overridden_settings(const UpOptions& options, const ParsedWords& words) {
  const Result<Settings> file = options.config.empty() ? Settings{} : read_config(options.config);
  if (!file) return {};
  std::vector<std::string> clashes;
  const auto compare = [&]<class T>(const char* option, const T& remembered, const T& in_file,
                                    std::string_view nothing) {
    if (words.has(option) || remembered == T{} || in_file == T{} || remembered == in_file) return;
    clashes.push_back(
        fmt::format("an earlier --{0} wins over `{0}` in {1}; `sheaf up --{0} {2}` forgets it",
                    option, options.config, nothing));
  };
  compare("name", options.name, file->site.name, "''");
  compare("listen", options.listen, file->site.listen, "''");
  compare("cpus", options.cpus, file->node.cpus, kAuto);
  compare("memory", options.memory_mib, file->node.memory_mib, kAuto);
  const OwnerPolicy& owner = file->node.owner;
  if ((words.has("cpus") && owner.cpus && options.cpus > owner.cpus) ||
      (words.has("memory") && owner.memory_mib && options.memory_mib > owner.memory_mib)) {
    clashes.push_back(fmt::format("no more is lent than [owner] in {} says", options.config));
  }
  return clashes;
}

Settings with_addresses_of(const Settings& used, Settings read) {
  read.site.listen = used.site.listen;
  read.site.address = used.site.address;
  return read;
}

Result<void> try_out(const UpOptions& before, UpOptions& after) {
  const auto blame = [&after](const char* key) {
    return
        [&after, key](Error error) { return blame_config(after, located(key, std::move(error))); };
  };
  auto& [site, node, policy] = after.settings;
  if (!site.listen.empty()) {
    const auto settled = settle_listener(before.settings.site, site);
    SHEAF_TRY(after.listen.empty() ? settled.map_error(blame("listen")) : settled);
  }
  if (!site.listen.empty() && !site.address.empty()) {
    const std::uint16_t port = SHEAF_TRY(net::Address::parse(site.listen)).port;
    site.address =
        SHEAF_TRY(net::Address::parse_or_host(site.address, port).map_error(blame("address")))
            .text();
  }
  if (after.agent && !node.scratch.empty() && node.scratch != before.settings.node.scratch) {
    SHEAF_TRY(try_scratch(node.scratch).map_error(blame("node.scratch")));
  }
  return {};
}

Error blame_config(const UpOptions& options, Error error) {
  return options.config.empty() ? error : located(options.config, std::move(error));
}

}  // namespace sheaf::cli
