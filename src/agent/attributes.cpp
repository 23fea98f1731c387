#include "agent/attributes.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/posix.h"
#include "base/size.h"
#include "base/text.h"
#include "classad/expr.h"
#include "exec/kernel_files.h"

namespace sheaf::agent {
namespace {

using classad::quote;

// What each level of x86-64 adds to the one before, as Linux names it.
constexpr std::array<std::string_view, 3> kLevels{"cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3",
                                                  "avx avx2 bmi1 bmi2 f16c fma abm movbe xsave",
                                                  "avx512f avx512bw avx512cd avx512dq avx512vl"};

constexpr std::string_view kAdvertisedFlags =
    "ssse3 sse4_1 sse4_2 avx avx2 avx512f avx512dq avx512_vnni";

constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kSystemNames{
    {{"rhel", "RedHat"},
     {"centos", "CentOS"},
     {"almalinux", "AlmaLinux"},
     {"opensuse-leap", "openSUSE"},
     {"sles", "SLES"},
     {"amzn", "AmazonLinux"},
     {"scientific", "SL"}}};

// The value on the first line that reads "key<separator>value", without quotes.
std::string_view value_of(std::string_view text, std::string_view key, char separator) {
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t at = line.find(separator);
    if (at == std::string_view::npos || trim(line.substr(0, at)) != key) continue;
    const std::string_view value = trim(line.substr(at + 1));
    const bool quoted = value.size() > 1 && (value[0] == '"' || value[0] == '\'');
    return quoted ? value.substr(1, value.size() - 2) : value;
  }
  return {};
}

std::string system_name(std::string_view id) {
  for (const auto& [known, name] : kSystemNames) {
    if (id == known) return std::string(name);
  }
  return id.empty() ? "Linux" : upper(id.substr(0, 1)).append(id.substr(1));
}

int microarchitecture_level(std::string_view flags) {
  int level = 1;
  for (const std::string_view needed : kLevels) {
    const auto has = [&](std::string_view flag) { return has_word(flags, flag); };
    if (!std::ranges::all_of(split(needed, ' '), has)) break;
    ++level;
  }
  return level;
}

// The kernel takes a while over each processor, and the first says enough.
std::string start_of_cpuinfo() {
  std::string text(4 * kKiB, '\0');
  const auto file = open_file("/proc/cpuinfo", O_RDONLY);
  const ssize_t size = file ? read(file->get(), text.data(), text.size()) : 0;
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  return text;
}

}  // namespace

std::vector<NamedValue> system_attributes(std::string_view os_release) {
  const std::string name = system_name(value_of(os_release, "ID", '='));
  const auto version = split(value_of(os_release, "VERSION_ID", '='), '.');
  const auto major = parse_integer<std::int16_t>(version.front());
  std::vector<NamedValue> found{
      {"OpSys", quote("LINUX")},
      {"OpSysName", quote(name)},
      {"OpSysShortName", quote(name)},
      {"OpSysAndVer", quote(major ? name + std::to_string(*major) : name)}};
  if (major) {
    const auto minor = version.size() > 1 ? parse_integer<std::int16_t>(version[1]) : std::nullopt;
    found.push_back({"OpSysMajorVer", std::to_string(*major)});
    found.push_back({"OpSysVer", std::to_string(100 * *major + minor.value_or(0))});
  }
  const std::string_view long_name = value_of(os_release, "PRETTY_NAME", '=');
  if (!long_name.empty()) found.push_back({"OpSysLongName", quote(long_name)});
  return found;
}

std::vector<NamedValue> processor_attributes(std::string_view cpuinfo,
                                             std::string_view architecture) {
  const bool is_x86_64 = architecture == "x86_64";
  const bool is_x86_32 = architecture.starts_with('i') && architecture.ends_with("86");
  std::vector<NamedValue> found{{"Arch", quote(is_x86_64   ? "X86_64"
                                               : is_x86_32 ? "INTEL"
                                                           : architecture)}};
  const std::string_view model = value_of(cpuinfo, "model name", ':');
  if (!model.empty()) found.push_back({"CpuModel", quote(model)});
  for (const auto& [name, key] : {std::pair("CpuFamily", "cpu family"),
                                  {"CpuModelNumber", "model"},
                                  {"CpuCacheSize", "cache size"}}) {
    const auto number = parse_integer<int>(split(value_of(cpuinfo, key, ':'), ' ').front());
    if (number) found.push_back({name, std::to_string(*number)});
  }
  if (!is_x86_64) return found;

  const std::string_view flags = value_of(cpuinfo, "flags", ':');
  found.push_back(
      {"Microarch", quote("x86_64-v" + std::to_string(microarchitecture_level(flags)))});
  for (const std::string_view flag : split(kAdvertisedFlags, ' ')) {
    found.push_back({std::string("has_").append(flag), has_word(flags, flag) ? "true" : "false"});
  }
  return found;
}

std::vector<NamedValue> discover_attributes() {
  utsname kernel{};
  uname(&kernel);
  std::string os_release = text_of("/etc/os-release");
  if (os_release.empty()) os_release = text_of("/usr/lib/os-release");
  std::vector<NamedValue> found = system_attributes(os_release);
  found.push_back({"KernelVersion", quote(kernel.release)});
  std::ranges::move(processor_attributes(start_of_cpuinfo(), kernel.machine),
                    std::back_inserter(found));
  return found;
}

}  // namespace sheaf::agent
