// The stand-in for rsh and ssh.
#include <fmt/core.h>

#include "base/process.h"
#include "base/text.h"
#include "exec/keeper/causes.h"
#include "exec/ranks/callers.h"
#include "exec/ranks/own_layout.h"
#include "exec/ranks/tools.h"

namespace sheaf::keeper {
namespace {

// Launchers pass ssh's options, of which only -n means anything here.
void skip_options(std::span<const std::string>& words, Manner& manner) {
  constexpr std::string_view kWithValue = "BbcDEeFIiJLlmOopQRSWw";
  while (!words.empty() && words.front().starts_with('-')) {
    const std::string& word = words.front();
    const bool has_value = word.size() == 2 && kWithValue.find(word[1]) != std::string_view::npos;
    if (word == "-n") manner.has_input = false;
    words = words.subspan(has_value && words.size() > 1 ? 2 : 1);
  }
}

}  // namespace

Result<int> remote_shell(std::span<const std::string> words) {
  Manner manner;
  skip_options(words, manner);
  if (words.empty()) return fail(ErrorCode::usage, "usage: sheaf-rsh NODE COMMAND...");
  const std::string& node = words.front();
  words = words.subspan(1);
  skip_options(words, manner);

  const Layout layout = SHEAF_TRY(own_layout_with_keys());
  std::optional<int> place = layout.place_of(node);
  if (!place) place = layout.place_of(split(node, '@').back());
  if (!place) {
    return fail(ErrorCode::forbidden,
                fmt::format("{} is not one of this job's nodes", in_quotes(node)),
                "the file $SHEAF_NODEFILE lists them");
  }
  // Launchers write their commands for the user's login shell.
  const std::string shell = environment_variable("SHELL");
  RemoteCall call{.arguments = {shell.ends_with("csh") ? shell : "/bin/sh"}};
  if (!words.empty()) call.arguments.insert(call.arguments.end(), {"-c", join(words, " ")});
  std::vector<Caller> callers;
  callers.push_back({SHEAF_TRY(place_call(layout, *place, std::move(call)))});
  const std::optional<Ending> failure = attend(std::move(callers), manner);
  if (!failure) return 0;
  if (failure->status) return exit_code_of(*failure->status);
  return fail(ErrorCode::unreachable, "lost touch with node " + layout.roster.at(*place).node);
}

}  // namespace sheaf::keeper
