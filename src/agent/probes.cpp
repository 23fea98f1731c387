#include "agent/probes.h"

#include "base/process.h"
#include "base/text.h"

namespace sheaf::agent {
namespace {

constexpr Seconds kPatience{10};
constexpr std::size_t kLongestOutput = 1024;

Result<std::string> run(const std::string& command) {
  const Result<std::string> output = output_of_shell(command, kPatience);
  if (output) return output->substr(0, kLongestOutput);
  const std::string& excuse = output.error().message;
  return invalid("its command has failed" + (excuse.empty() ? "" : ": " + excuse));
}

}  // namespace

const Result<std::string>& Probes::read(const Probe& probe, Duration uptime) {
  Runner& runner = runners_.try_emplace(probe.name, loop_).first->second;
  if (runner.is_running || (runner.began && uptime < *runner.began + probe.every))
    return runner.output;
  runner.began = uptime;
  runner.is_running = true;
  runner.worker.run([command = probe.command] { return run(command); },
                    [this, &runner](Result<std::string> output) {
                      runner.is_running = false;
                      const bool is_same =
                          output ? runner.output && *runner.output == *output : !runner.output;
                      runner.output = std::move(output);
                      if (!is_same) on_change_();
                    });
  return runner.output;
}

classad::Value value_in(std::string_view output) {
  const std::string_view text = trim(output);
  if (const auto whole = parse_integer<std::int64_t>(text)) return classad::Value::integer(*whole);
  std::string_view rest = text.substr(text.starts_with('-') ? 1 : 0);
  if (const auto real = take_decimal(rest); real && rest.empty())
    return classad::Value::real(text.starts_with('-') ? -*real : *real);
  const std::string word = lower(text);
  if (word == "true" || word == "false") return classad::Value::boolean(word == "true");
  return classad::Value::string(std::string(text));
}

}  // namespace sheaf::agent
