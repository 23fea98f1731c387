// sandboxed.h: a Rig whose jobs run in a sandbox, once for each kind that the machine has.
#pragma once

#include <ostream>
#include <string>

#include "exec/rig.h"

namespace sheaf::keeper {

inline constexpr uid_t kGuest = 1'899'999'999;

struct Kind {
  const char* name;
  Isolation isolation;
  bool root;  // Whether the keeper is, and so gives the job a guest's uid.
  Mode mode;

  friend void PrintTo(const Kind& kind, std::ostream* out) { *out << kind.name; }
};

// Jobs start in `job`. Their logs, and the files of the node's owner, are in `work`.
class Sandboxed : public Rig, public testing::WithParamInterface<Kind> {
 protected:
  [[nodiscard]] Mode mode() const override { return GetParam().mode; }
  void SetUp() override;

  [[nodiscard]] Sandbox& sandbox() { return next.sandbox ? *next.sandbox : next.sandbox.emplace(); }
  [[nodiscard]] bool has_own_root() { return sandbox().has_own_root(); }

  // Both belong to the job's account, so only the sandbox can keep the job from them.
  [[nodiscard]] std::string make_folder(const std::string& name) const;
  void write(const std::string& path, std::string_view text) const;

  // What a shell prints, and whether it exits with 0.
  std::string says(const std::string& shell_text);
  bool can(const std::string& shell_text) { return run(shell_text).exit_code == 0; }

  // The keeper's descendants, by the node's numbers.
  [[nodiscard]] std::vector<pid_t> processes() const;

  std::string job;
  uid_t job_uid = 0;
};

}  // namespace sheaf::keeper
