#include "porter/steps.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "exec/runtimes.h"
#include "exec/web.h"
#include "exec/words.h"
#include "model/execution.h"
#include "model/patterns.h"

namespace sheaf::porter {
namespace {

using keeper::append;
using keeper::name_in;
using keeper::Step;
using keeper::Words;

// Takes pairs of a name and shell text, then "--" and the command.
constexpr const char* kSetUpAndRun = R"(
sheaf_set_up() { eval "$sheaf_text"; }
while [ "$1" != -- ]; do
  sheaf_name=$1 sheaf_text=$2
  shift 2
  sheaf_set_up </dev/null || { echo "sheaf: the set-up of $sheaf_name failed" >&2; exit 1; }
done
shift
exec "$@"
)";

constexpr const char* kActivate = R"(
for sheaf_script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do
  [ ! -r "$sheaf_script" ] || . "$sheaf_script"
done
true
)";

// Takes the archive and the folder. conda-unpack wants a python, which an environment may lack.
constexpr const char* kUnpack = R"(
set -e
tar --extract --no-same-owner --file "$1" --directory "$2"
cd "$2"
if [ ! -e bin/conda-unpack ]; then
  :
elif [ ! -x bin/python ] && head -n 1 bin/conda-unpack | grep -q python; then
  python3 bin/conda-unpack
else
  PATH=$2/bin:$PATH "$2/bin/conda-unpack"
fi
chmod -R a+rX,go-w .
)";

// Of the job's variables, curl gets only those that cannot make it run the job's own code.
constexpr std::array<std::string_view, 3> kTrustVariables = {"CURL_CA_BUNDLE", "SSL_CERT_FILE",
                                                             "SSL_CERT_DIR"};

// The last assignment to a name wins.
void put_first(Words& variables, const std::string& name, const std::string& folder,
               std::string_view otherwise) {
  std::string rest(otherwise);
  for (const std::string& variable : variables) {
    if (variable.starts_with(name + "=")) rest = variable.substr(name.size() + 1);
  }
  variables.push_back(name + "=" + folder + (rest.empty() ? "" : ":") + rest);
}

}  // namespace

Steps::Steps(const keeper::Errand& errand, const Posting& posting, Machine machine)
    : job_(errand.start.invocation),
      posting_(posting),
      machine_(std::move(machine)),
      berth_(errand.folder, errand.start.tenancy.attempt),
      sandbox_(errand.start.sandbox.value_or(Sandbox{})),
      job_directory_(job_.luggage && job_.luggage->job_directory) {
  sandbox_.directory = berth_.directory();
}

std::vector<Software> Steps::software() const {
  std::vector<Software> asked;
  for (const std::string& name : job_.software) {
    const auto found = std::ranges::find(posting_.software, lower(name),
                                         [](const Software& one) { return lower(one.name); });
    if (found != posting_.software.end()) asked.push_back(*found);
  }
  return asked;
}

Step Steps::as_the_job() const {
  Step step{.invocation = {.label = job_.label, .append = true, .umask = job_.umask},
            .sandbox = sandbox_};
  // The keeper's own variables win over those that the job brings.
  Words& variables = step.invocation.variables;
  std::ranges::copy_if(posting_.environment, std::back_inserter(variables), [](const auto& it) {
    return name_in(it) != "TMPDIR" && name_in(it) != "SHEAF_KEEPER";
  });
  append(variables, job_.variables);
  const std::string directory = sandbox_.seen_directory();
  variables.push_back("PWD=" + directory);
  for (const std::string& name : job_.directory_variables) {
    variables.push_back(fmt::format("{}={}", name, directory));
  }
  if (!environment_.empty()) {
    const Mount mount{environment_, std::string(kEnvironmentPlace)};
    step.sandbox.mounts.push_back(mount);
    variables.push_back("CONDA_PREFIX=" + sandbox_.seen(mount));
    put_first(variables, "PATH", sandbox_.seen(mount) + "/bin", kUsualPath);
  }
  if (!images_.empty()) {
    step.invocation.containers = {{}, job_.containers.is_task, job_.containers.runtime};
    std::ranges::move(keeper::mounts_for(job_.containers.runtime),
                      std::back_inserter(step.sandbox.mounts));
  }
  for (const std::string& folder : images_) {
    const Mount mount{folder,
                      fmt::format("{}/{}", kImagesPlace, step.invocation.containers.images.size())};
    step.sandbox.mounts.push_back(mount);
    step.invocation.containers.images.push_back(sandbox_.seen(mount));
  }
  if (job_directory_) {
    put_first(variables, "PATH", directory + "/bin", kUsualPath);
    put_first(variables, "LD_LIBRARY_PATH", directory + "/lib", "");
  }
  return step;
}

Words Steps::preamble() const {
  Words pairs;
  for (const Software& one : software()) {
    if (!trim(one.setup).empty()) append(pairs, {"software " + one.name, one.setup});
  }
  if (!environment_.empty()) append(pairs, {"the conda environment", kActivate});
  if (pairs.empty()) return pairs;
  Words words{machine_.shell, "-c", kSetUpAndRun, "sheaf"};
  append(words, pairs);
  words.emplace_back("--");
  return words;
}

Step Steps::program() const {
  Step step = as_the_job();
  Invocation& invocation = step.invocation;
  (job_.interpreter.empty() ? invocation.arguments : invocation.interpreter) = preamble();
  append(invocation.interpreter, job_.interpreter);
  append(invocation.arguments, job_.arguments);
  invocation.input = job_.input;
  invocation.seat = job_.seat;
  invocation.streams = job_.streams;
  invocation.output = berth_.output_of(job_);
  if (!job_.error.empty()) invocation.error = berth_.errors_of(job_);
  invocation.node_file_variables = job_.node_file_variables;
  invocation.node_file_lines = job_.node_file_lines;
  return step;
}

Step Steps::build(const Words& command) const {
  Step step = as_the_job();
  step.invocation.arguments = preamble();
  append(step.invocation.arguments, command);
  // Not the output, if it can be helped: that may be data, and only one task of many would differ.
  step.invocation.output = berth_.errors_of(job_);
  return step;
}

Step Steps::helper(Words command) const {
  Step step{.invocation = {.label = job_.label,
                           .arguments = std::move(command),
                           .output = berth_.step_log()},
            .sandbox = sandbox_};
  step.sandbox.mounts.clear();
  return step;
}

Step Steps::on_the_web(Words command) const {
  Step step = helper(std::move(command));
  step.sandbox.network = posting_.may_use_web;
  step.invocation.variables = machine_.proxies;
  for (const std::string& variable : posting_.environment) {
    if (std::ranges::count(kTrustVariables, name_in(variable)) > 0) {
      step.invocation.variables.push_back(variable);
    }
  }
  return step;
}

// "./" keeps a file called "-" from meaning a standard stream.
Step Steps::download(const WebFile& file) const {
  return on_the_web(keeper::download_command("./" + file.path, file.url));
}

Step Steps::upload(const WebFile& file) const {
  return on_the_web(keeper::upload_command("./" + file.path, file.url));
}

Step Steps::unpack_environment(const std::string& archive, const std::string& into) const {
  const Mount mount{into, std::string(kEnvironmentPlace), true};
  Step step = helper({"/bin/sh", "-c", kUnpack, "sheaf", "./" + archive, sandbox_.seen(mount)});
  step.sandbox.directory = berth_.workshop();
  step.sandbox.mounts.push_back(mount);
  return step;
}

Step Steps::pull_image(const std::string& image, const std::string& into) const {
  const std::string& runtime = job_.containers.runtime;
  const Mount mount{into, std::string(kImagesPlace), true};
  Sandbox workshop = sandbox_;
  workshop.directory = berth_.workshop();
  Words command =
      keeper::pull_command(runtime, is_url(image) ? image : workshop.seen_directory() + "/" + image,
                           sandbox_.seen(mount));
  Step step = is_url(image) ? on_the_web(std::move(command)) : helper(std::move(command));
  step.sandbox.directory = workshop.directory;
  step.sandbox.mounts = keeper::mounts_for(runtime);
  step.sandbox.mounts.push_back(mount);
  step.invocation.variables.push_back(
      fmt::format("PATH={}:{}", runtime.substr(0, runtime.rfind('/')), kUsualPath));
  return step;
}

}  // namespace sheaf::porter
