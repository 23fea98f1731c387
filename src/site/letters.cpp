#include "site/letters.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "base/json.h"
#include "base/process.h"
#include "base/text.h"
#include "formats/destinations.h"
#include "formats/values.h"

namespace sheaf::site {
namespace {

constexpr Seconds kPatience{30};
constexpr std::size_t kLongestSubject = 200;
// So that an encoded word stays within its 75 characters.
constexpr std::size_t kBytesOfAWord = 16;

std::string in_words(const TopicCount& it) {
  switch (it.event) {
    case Topic::job_began:
      return counted(it.count, "job") + " began";
    case Topic::job_ended:
      return counted(it.count, "job") + " ended";
    case Topic::job_failed:
      return counted(it.count, "job") + " failed";
    case Topic::node_down:
      return counted(it.count, "notice") + " of nodes";
    case Topic::peer_down:
      return counted(it.count, "notice") + " of peers";
    case Topic::disk_filling:
      return counted(it.count, "notice") + " of disks";
    case Topic::allocation_low:
      break;
  }
  return counted(it.count, "notice") + " of allocations";
}

// RFC 2047, in which no word may end inside a character.
std::string header_text(const std::string& raw_text) {
  std::string text = as_utf8(printable(raw_text.substr(0, kLongestSubject)));
  const auto is_ascii = [](char byte) { return static_cast<unsigned char>(byte) < 0x80; };
  if (std::ranges::all_of(text, is_ascii) && text.find("=?") == std::string::npos) return text;
  std::string words = "=?UTF-8?Q?";
  for (std::size_t held = 0; const char byte : text) {
    const auto value = static_cast<unsigned char>(byte);
    if (held++ >= kBytesOfAWord && (value & 0xc0U) != 0x80) {
      words += "?=\n =?UTF-8?Q?";
      held = 1;
    }
    words += std::isalnum(value) != 0 ? std::string(1, byte) : fmt::format("={:02X}", value);
  }
  return words + "?=";
}

// With its header, which has only ASCII whatever the notices hold.
std::string mail_of(const Bundle& bundle, const std::string& from, const std::string& to) {
  std::string text = fmt::format(
      "{}To: {}\nSubject: {}\nMessage-ID: <{}@sheaf>\nAuto-Submitted: "
      "auto-generated\nMIME-Version: 1.0\n"
      "Content-Type: text/plain; charset=UTF-8\nContent-Transfer-Encoding: 8bit\n\n",
      from.empty() ? "" : "From: " + from + "\n", to,
      header_text("[" + bundle.site + "] " + bundle.text), bundle.id);
  for (const Notice& notice : bundle.events)
    text += fmt::format("{}  {}\n", to_rfc3339(notice.time), as_utf8(printable(notice.message)));
  if (const std::int64_t more = bundle.count - std::ssize(bundle.events); more > 0)
    text += fmt::format("and {} more\n", more);
  return text +
         "\nA job's --mail-type or a subscription has asked for this. `sheaf subscribe` lists "
         "yours.\n";
}

// For curl's configuration, which unlike its arguments `ps` does not show.
std::string for_curl(std::string_view text) {
  std::string all = "\"";
  for (const char byte : text) all.append(byte == '"' || byte == '\\' ? "\\" : "").push_back(byte);
  return all + "\"";
}

}  // namespace

Result<std::string> mail_destination(const NotifySettings& settings, const User& user,
                                     const std::string& address) {
  if (address.empty() && user.is_guest())
    return invalid("a guest has no mailbox at this site, and must give an address");
  std::string destination = std::string(kMailto) + (address.empty() ? user.name : address);
  SHEAF_TRY(check_destination(settings, destination));
  if (access(settings.sendmail.c_str(), X_OK) == 0) return destination;
  return fail(ErrorCode::conflict, "the site has no " + settings.sendmail,
              "its administrator can install a mail program, or name one under [notify]");
}

std::vector<Result<std::string>> mail_destinations(const NotifySettings& settings, const User& user,
                                                   const std::string& list) {
  std::vector<Result<std::string>> all;
  for (const std::string_view address : words_in(list, ", "))
    all.push_back(mail_destination(settings, user, std::string(address)));
  if (all.empty()) all.push_back(mail_destination(settings, user, ""));
  return all;
}

Result<void> check_destination(const NotifySettings& settings, const std::string& destination) {
  return destination.starts_with(kMailto)
             ? check_mail_address(destination.substr(kMailto.size()), settings.mail_domains)
             : check_webhook(destination, settings.webhooks);
}

std::string destination_in_words(const std::string& destination) {
  if (destination.starts_with(kMailto)) return destination.substr(kMailto.size());
  const auto parts = split(split(destination, '?').front(), '/');
  return "a webhook at " + std::string(split(parts.size() > 2 ? parts[2] : "", '@').back());
}

std::string summary_of(const Bundle& bundle) {
  if (bundle.count == 1) return bundle.events.front().message;
  std::vector<std::string> parts;
  parts.reserve(bundle.counts.size());
  for (const TopicCount& count : bundle.counts) parts.push_back(in_words(count));
  return join(parts, ", ");
}

Result<void> send_bundle(const NotifySettings& settings, const std::string& destination,
                         const Bundle& bundle) {
  Spawn what{{"curl", "--disable", "--config", "-"}};
  std::string input;
  if (destination.starts_with(kMailto)) {
    const std::string to = destination.substr(kMailto.size());
    what.command = {settings.sendmail, "-i", "--", to};
    if (!settings.from.empty())
      what.command.insert(what.command.begin() + 1, {"-f", settings.from});
    input = mail_of(bundle, settings.from, to);
  } else {
    input = fmt::format(
        "silent\nshow-error\nfail\ngloboff\nmax-time = 20\noutput = /dev/null\nwrite-out = "
        "%{{http_code}}\n"
        "header = \"Content-Type: application/json\"\nurl = {}\ndata-raw = {}\n",
        for_curl(destination), for_curl(as_utf8(to_json(bundle))));
  }
  const Finished end = SHEAF_TRY(run_to_end(what, input, kPatience));
  if (!end.succeeded) {
    const std::string excuse = printable(split(trim(end.errors), '\n').back());
    return invalid(excuse.empty() ? what.command.front() + " has failed" : excuse);
  }
  // It could lead to an address that is not allowed.
  if (!destination.starts_with(kMailto) && end.output.starts_with('3'))
    return invalid("it answers with a redirection, which is not followed");
  return {};
}

}  // namespace sheaf::site
