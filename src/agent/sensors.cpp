#include "agent/sensors.h"

#include <unistd.h>
#include <utmpx.h>

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <set>

#include "base/posix.h"
#include "base/size.h"
#include "base/text.h"
#include "exec/kernel_files.h"
#include "formats/values.h"

namespace sheaf::agent {
namespace {

using classad::Value;
using Fraction = std::chrono::duration<double>;

constexpr Fraction kSmoothing{4};
// The kernel counts in hundredths of a second, which say little of a shorter time.
constexpr Duration kShortestSample{200};

double load_average() {
  double load = 0;
  getloadavg(&load, 1);
  return load;
}

Result<double> pressure_in(std::string_view text) {
  constexpr std::string_view kKey = "some avg10=";
  text.remove_prefix(text.starts_with(kKey) ? kKey.size() : text.size());
  const std::optional<double> percent = take_decimal(text);
  if (!percent) return invalid("this kernel does not measure pressure");
  return *percent;
}

}  // namespace

Result<double> LoadMeter::read(std::string_view stat, Duration uptime) {
  const std::vector<std::string_view> words = words_in(cut(stat, '\n').first);
  if (words.size() < 4 || words[0] != "cpu") return invalid("/proc/stat has no CPU times");
  const auto count = [&](std::size_t at) {
    return parse_integer<std::int64_t>(words[at]).value_or(0);
  };
  const Ticks now{uptime, count(1), count(2), count(3)};
  if (!last_) last_ = now;
  if (uptime - last_->uptime < kShortestSample) return load_;

  const Ticks before = std::exchange(last_, now).value_or(now);
  const Fraction time = uptime - before.uptime;
  const auto plain = static_cast<double>(now.plain - before.plain);
  const auto nice = static_cast<double>(now.nice - before.nice);
  const auto kernel = static_cast<double>(now.kernel - before.kernel);
  const double owners = plain + (nice > 0 ? kernel * plain / (plain + nice) : kernel);
  const double cpus = owners / static_cast<double>(sysconf(_SC_CLK_TCK)) / time.count();
  load_ -= (cpus - load_) * std::expm1(-time / kSmoothing);
  return load_;
}

Sensors::Sensors(std::string root) : root_(std::move(root)), load_(load_average()) {}

void Sensors::read(Senses& senses, Duration uptime) {
  senses[kOwnerLoad] = load_.read(text_of(root_ + "/proc/stat"), uptime).map([](double load) {
    return Value::real(std::round(100 * load) / 100);
  });
  read_memory(senses);
  senses[kOnBattery] = on_battery();
  senses[kLoggedInUsers] = logged_in_users();
}

void Sensors::read_memory(Senses& senses) const {
  const std::string text = text_of(root_ + "/proc/meminfo");
  const std::optional<std::int64_t> total = field_of(text, "MemTotal");
  const std::optional<std::int64_t> available = field_of(text, "MemAvailable");
  const Result<double> pressure = pressure_in(text_of(root_ + "/proc/pressure/memory"));
  if (!total || !available) {
    senses[kMemoryAvailable] = senses[kMemoryPressure] = senses[kMemoryShort] =
        invalid("/proc/meminfo does not say how much is available");
    return;
  }
  // With plenty to spare, whoever stalls is a guest that has run into its own limit.
  const double owners = 5 * *available < *total ? pressure.value_or(0) : 0;
  senses[kMemoryAvailable] = Value::integer(*available / kKiB);
  senses[kMemoryPressure] = pressure.map([&](double /*anybodys*/) { return Value::real(owners); });
  senses[kMemoryShort] = Value::boolean(20 * *available < *total || owners > 10);
}

Result<Value> Sensors::on_battery() const {
  std::error_code no_supplies;
  for (const auto& it :
       std::filesystem::directory_iterator(root_ + "/sys/class/power_supply", no_supplies)) {
    const auto about = [&](const char* name) {
      return std::string(trim(text_of(it.path() / name)));
    };
    // A mouse has a battery too.
    if (about("type") != "Battery" || about("scope") == "Device") continue;
    const std::string status = about("status");
    if (status.empty()) return invalid("cannot read " + printable(it.path().string()));
    if (status == "Discharging") return Value::boolean(true);
  }
  return Value::boolean(false);
}

Result<Value> Sensors::logged_in_users() const {
  std::set<std::string> users;
  std::error_code no_logind;
  for (const auto& it :
       std::filesystem::directory_iterator(root_ + "/run/systemd/sessions", no_logind)) {
    const std::string text = it.path().has_extension() ? "" : text_of(it.path());
    if (!has_word(text, "CLASS=user", '\n') || has_word(text, "STATE=closing", '\n')) continue;
    for (const std::string_view line : split(text, '\n')) {
      if (line.starts_with("UID=")) users.emplace(line);
    }
  }
  if (no_logind) {
    const std::string records = SHEAF_TRY(read_file(root_ + "/run/utmp"));
    for (std::size_t at = 0; at + sizeof(utmpx) <= records.size(); at += sizeof(utmpx)) {
      utmpx entry{};
      std::memcpy(&entry, &records[at], sizeof entry);
      if (entry.ut_type == USER_PROCESS)
        users.emplace(entry.ut_user, strnlen(entry.ut_user, sizeof entry.ut_user));
    }
  }
  return Value::integer(std::ssize(users));
}

}  // namespace sheaf::agent
