// What the batch systems' commands print, and curl of a TES service. The first line names the
// EngineKind and the question, and each line of `--` begins the output of its next command.

#include "base/enum.h"
#include "engines/engine.h"
#include "formats/values.h"
#include "fuzz.h"

namespace sheaf {
namespace {

using namespace engines;

class Printed final : public Commands {
 public:
  explicit Printed(std::string_view text) : rest_(text) {}

  Result<Finished> run(const Words& words, std::string_view /*input*/) override {
    constexpr std::string_view kMark = "\n--\n";
    std::string output(rest_.substr(0, rest_.find(kMark)));
    rest_.remove_prefix(std::min(rest_.size(), output.size() + kMark.size()));
    // squeue's lines count only if they begin with the random mark that was asked for.
    if (words.front() == "squeue" && output.starts_with("MARK"))
      output.replace(0, 4, cut(cut(words.back(), '=').second, '|').first);
    return Finished{.succeeded = !output.starts_with('!'), .output = output, .errors = output};
  }
  [[nodiscard]] Instant now() const override { return kNow; }

 private:
  std::string_view rest_;
};

}  // namespace

void fuzz(std::string_view input) {
  const auto [line, text] = cut(input, '\n');
  const auto [name, question] = cut(line, ' ');
  const std::optional<EngineKind> kind = named<EngineKind>(name);
  if (!kind) return;
  Printed commands(text);
  const auto engine = make_engine(*kind, commands);
  const Ticket ticket{.tag = "sheaf-a-7", .command = "true", .each = {.cpus = 1}};
  const Handle job{"41", ticket.tag};
  if (question == "poll") accepted(engine->poll());
  if (question == "nodes") accepted(engine->inventory());
  if (question == "submit") accepted(engine->submit(ticket));
  if (question == "estimate") accepted(engine->estimate(ticket));
  if (question == "past") std::ignore = engine->aftermath({job});
  if (question == "cancel") accepted(engine->cancel(job));
  if (question == "reserve") accepted(engine->reserve({.name = ticket.tag, .start = kNow}));
  if (question == "release") accepted(engine->release(ticket.tag));
}

}  // namespace sheaf
