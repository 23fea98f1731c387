// condor_macros.h: the NAME = text lines of an HTCondor submit file, and $(NAME) in their text.
//
// Names ignore letter case. Text is expanded when it is asked for, so a line may use a later one.
// However a file nests its macros, expanding them takes bounded time and memory.
#pragma once

#include <cstdint>
#include <map>
#include <random>
#include <set>
#include <string>
#include <string_view>

#include "classad/value.h"
#include "formats/wishes.h"

namespace sheaf::condor {

struct Macro {
  std::string name;  // As it was written; MY.x for +x.
  std::string text;
  std::string place;  // "job.sub:3". Empty for one that HTCondor itself defines.
  bool used = false;  // Another has referred to it.
};

class Macros {
 public:
  // Warnings go to `wishes`.
  explicit Macros(Wishes& wishes);

  // A reference to the macro itself means its text so far.
  [[nodiscard]] Result<void> define(std::string_view name, std::string_view text,
                                    const std::string& place);
  void set(std::string_view name, std::string text, const std::string& place = "");
  void forget(std::string_view name);

  [[nodiscard]] Macro* find(std::string_view name);
  [[nodiscard]] const std::map<std::string, Macro>& all() const { return macros_; }

  // Leaves kCluster for the job's id.
  [[nodiscard]] Result<std::string> expand(std::string_view text, int depth = 0);
  // For other work that a short file can ask for again and again.
  [[nodiscard]] Result<void> spend(std::size_t bytes);
  // Of an expression that needs no node.
  [[nodiscard]] Result<classad::Value> evaluate(std::string_view text) const;

 private:
  [[nodiscard]] Result<std::string> value_of(std::string_view reference, int depth);
  [[nodiscard]] Result<std::string> call(std::string_view function, std::string_view arguments,
                                         int depth);
  [[nodiscard]] Result<std::string> name_or_text(std::string_view word, int depth);
  [[nodiscard]] Result<double> number(std::string_view word, int depth);
  [[nodiscard]] Result<std::string> choose(std::string_view function, std::string_view arguments,
                                           int depth);

  Wishes& wishes_;
  std::map<std::string, Macro> macros_;  // By their names in lower case.
  std::set<std::string> missed_;
  std::int64_t work_left_;
  std::int64_t work_floor_ = 0;  // Below which the present line may not take it.
  std::mt19937_64 random_{std::random_device()()};
};

[[nodiscard]] bool is_macro_name(std::string_view name);

}  // namespace sheaf::condor
