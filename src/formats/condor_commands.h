// condor_commands.h: every command of HTCondor's that Sheaf knows, and what becomes of it.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "formats/condor_jobs.h"
#include "formats/condor_macros.h"
#include "formats/rulebook.h"

namespace sheaf::condor {

// What a command may change.
struct Subject {
  Wishes& wishes;
  const Macros& macros;
  Habits habits;
};

struct Command {
  std::string_view names;  // Separated by spaces. Of two that a file has, the first counts.
  // An honoured command has one of these two: it holds for all jobs, or is each job's own.
  Result<void> (*apply)(Subject& subject, std::string_view value) = nullptr;
  Said Job::* own = nullptr;
  std::string_view field;  // The key in Draft::origins.
  bool is_amount = false;  // If the jobs differ, `apply` keeps the largest.
  Verdict verdict = Verdict::refused;
  std::string_view why;  // Of one that is not honoured.
};

[[nodiscard]] std::span<const Command> commands();

}  // namespace sheaf::condor
