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

  // Gives its standard output. A command that fails gives its complaint as the error, which is
  // `unreachable` if it has one of the `passing` phrases, in any letter case.
  [[nodiscard]] Result<std::string> ask(const Words& words, std::string_view input = {},
                                        std::initializer_list<std::string_view> passing = {});
  [[nodiscard]] Result<void> order(const Words& words);
};

class RealCommands final : public Commands {
 public:
  RealCommands(std::vector<std::string> environment, Duration patience);

  [[nodiscard]] Result<Finished> run(const Words& words, std::string_view input) override;
  [[nodiscard]] Instant now() const override;

 private:
  std::vector<std::string> environment_;
  Duration patience_;
};

// Of the site's variables, those that another account may see: the ones that lead to an engine.
[[nodiscard]] std::vector<std::string> engine_variables(const std::vector<std::string>& all);

}  // namespace sheaf::engines
