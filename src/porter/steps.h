// steps.h: spells out the processes of a portable attempt. Does no I/O.
//
// The shell text here is fixed. Whatever comes from a user or an owner is passed to it as a word.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "exec/errand.h"
#include "porter/berth.h"
#include "porter/posting.h"

namespace sheaf::porter {

// What the steps need to know of the machine.
struct Machine {
  std::string shell;                 // For set-up commands, which often expect bash.
  std::vector<std::string> proxies;  // The agent's own variables that curl reads.
};

class Steps {
 public:
  // The errand must have a sandbox and luggage. Both must outlast this.
  Steps(const keeper::Errand& errand, const Posting& posting, Machine machine);

  // From now on the build and the program see this folder as their conda environment.
  void activate(std::string environment) { environment_ = std::move(environment); }

  // And run in the images that these folders hold.
  void contain(std::string image) { images_.push_back(std::move(image)); }

  [[nodiscard]] keeper::Step program() const;
  [[nodiscard]] keeper::Step build(const std::vector<std::string>& command) const;

  // These write to the berth's step log.
  [[nodiscard]] keeper::Step download(const WebFile& file) const;
  [[nodiscard]] keeper::Step upload(const WebFile& file) const;
  // The archive is in the berth's workshop.
  [[nodiscard]] keeper::Step unpack_environment(const std::string& archive,
                                                const std::string& into) const;

  // So is an image that is a file.
  [[nodiscard]] keeper::Step pull_image(const std::string& image, const std::string& into) const;

  // Those that the job asks for, in its order.
  [[nodiscard]] std::vector<Software> software() const;
  [[nodiscard]] const Sandbox& sandbox() const { return sandbox_; }

 private:
  [[nodiscard]] keeper::Step as_the_job() const;
  [[nodiscard]] std::vector<std::string> preamble() const;
  [[nodiscard]] keeper::Step helper(std::vector<std::string> command) const;
  [[nodiscard]] keeper::Step on_the_web(std::vector<std::string> command) const;

  const Invocation& job_;
  const Posting& posting_;
  Machine machine_;
  Berth berth_;
  Sandbox sandbox_;
  bool job_directory_;
  std::string environment_;
  std::vector<std::string> images_;
};

}  // namespace sheaf::porter
