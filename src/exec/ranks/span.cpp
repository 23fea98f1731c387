// `sheaf run --span`: where the scripts of a co-allocation's parts meet.
//
// The first part has each of the others' nodes hold a FIFO open for as long as its command runs,
// and in the end writes the exit status there.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <map>

#include "base/json.h"
#include "base/process.h"
#include "base/text.h"
#include "exec/guidance.h"
#include "exec/keeper/causes.h"
#include "exec/keeper/link.h"
#include "exec/keeper/user_side.h"
#include "exec/ranks/callers.h"
#include "exec/ranks/own_layout.h"
#include "exec/ranks/tools.h"
#include "model/frame.h"

namespace sheaf::keeper {
namespace {

constexpr std::string_view kMeetingPlace = "/.sheaf-span";

Result<int> follow(const Layout& layout) {
  const std::string path = layout.tmp + std::string(kMeetingPlace);
  mkfifo(path.c_str(), 0600);
  const Fd fifo = SHEAF_TRY(open_file(path, O_RDONLY));
  // So that the first part's next command waits for this part's.
  unlink(path.c_str());
  const std::string said = SHEAF_TRY(read_all(fifo.get(), path));
  if (const auto status = parse_integer<int>(trim(said))) return *status;
  return fail(ErrorCode::unreachable, "lost touch with the first part");
}

// Until a frame of this kind has come.
Result<void> await(Link& link, FrameKind kind, int part) {
  while (link.connected()) {
    while (const auto line = link.take_line()) {
      const FrameKind heard = from_json<Frame>(*line).value_or(Frame{}).kind;
      if (heard == kind) return {};
      if (heard == FrameKind::exit) link = {};
    }
    if (!link.connected()) break;
    Poll poll;
    link.watch(poll);
    poll.wait();
    std::ignore = link.exchange(poll);
  }
  return fail(ErrorCode::unreachable,
              fmt::format("part {} has gone, and not met the others", part + 1));
}

Result<int> run_over_all(std::span<const std::string> command, bool has_parts) {
  const pid_t pid = fork();
  if (pid < 0) return os_error("cannot start a process");
  if (pid > 0) {
    int status = 0;
    waitpid(pid, &status, 0);
    return exit_code_of(status);
  }
  std::vector<std::string> variables =
      host_file_variables(own_kit() + "/" + std::string(kSpanPrefix));
  for (std::string& variable : variables) {
    if (has_parts) putenv(variable.data());
  }
  std::vector<char*> words = words_for_exec(command);
  const Error failure = execute(words.data(), environ);
  fmt::print(stderr, "sheaf: {}\n", failure.message);
  _exit(exit_code_for(failure));
}

}  // namespace

Result<int> span_parts(std::span<const std::string> command) {
  const Layout layout = SHEAF_TRY(own_layout_with_keys());
  if (layout.own().part > 0) return follow(layout);

  const std::string hold = fmt::format(
      R"(at=$TMPDIR{}; mkfifo -m 600 "$at" 2>&-; exec 3>"$at"; echo; cat >&3)", kMeetingPlace);
  std::map<int, Link> others;
  for (int place = 0; place < std::ssize(layout.roster); ++place) {
    const int part = layout.roster[place].part;
    if (part == 0 || others.contains(part)) continue;
    Fd connection = SHEAF_TRY(place_call(layout, place, {.arguments = {"/bin/sh", "-c", hold}}));
    others.emplace(part, Link(std::move(connection)));
  }
  for (auto& [part, link] : others) SHEAF_TRY(await(link, FrameKind::data, part));

  const int status = SHEAF_TRY(run_over_all(command, !others.empty()));
  for (auto& [part, link] : others) {
    link.send(to_json(Frame{.kind = FrameKind::data, .bytes = std::to_string(status)}));
    link.send(to_json(Frame{FrameKind::end}));
    // Its job may be over before it can say so.
    std::ignore = await(link, FrameKind::exit, part);
  }
  return status;
}

}  // namespace sheaf::keeper
