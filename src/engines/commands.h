// commands.h: runs an engine's commands: with no shell, in UTC and English, and within a time-out.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/process.h"

namespace sheaf::engines {

using Words = std::vector<std::string>;

class Commands {
 public:
  virtual ~Commands() = default;

  // Fails only if the command cannot be run, or does not end in time.
  [[nodiscard]] virtual Result<Finished> run(const Words& words, std::string_view input) = 0;
  [[nodiscard]] virtual Instant now() const = 0;

  // Gives its standard output. A command that fails gives its complaint as the error. That is
  // `unreachable` if it is empty, or has one of the `passing` phrases in any letter case, and
  // otherwise `invalid`.
  [[nodiscard]] Result<std::string> ask(const Words& words, std::string_view input = {},
                                        std::initializer_list<std::string_view> passing = {});
  // The same, with no input, output or phrases.
  [[nodiscard]] Result<void> order(const Words& words);
};

class RealCommands final : public Commands {
 public:
  // Drops the variables that would change what a command does or prints, which is_meddling() in
  // commands.cpp lists.
  RealCommands(std::vector<std::string> environment, Duration patience);

  [[nodiscard]] Result<Finished> run(const Words& words, std::string_view input) override;
  [[nodiscard]] Instant now() const override;

 private:
  std::vector<std::string> environment_;
  Duration patience_;
};

// Of the site's variables, those that lead to an engine. A deputy that root starts for another
// account gets only these. Polls, and the site's own account, have all of them.
[[nodiscard]] std::vector<std::string> engine_variables(const std::vector<std::string>& all);

}  // namespace sheaf::engines
