#include "engines/tes_order.h"

#include <fmt/core.h>

#include <set>

#include "base/text.h"
#include "exec/web.h"
#include "files/beneath.h"
#include "formats/job_environment.h"
#include "formats/shell_text.h"
#include "formats/values.h"

namespace sheaf::engines {
namespace {

// In the container. A service may make the inputs read-only.
constexpr std::string_view kIn = "/sheaf/in";
constexpr std::string_view kOut = "/sheaf/out";

std::string laying_out(const Tree& inputs, const Luggage& luggage) {
  std::string text = luggage.job_directory ? "mkdir -p output\n" : "";
  const auto place = [&](const std::string& path) {
    if (path.find('/') != std::string::npos)
      text +=
          fmt::format("mkdir -p {}\n", shell_quoted("./" + std::string(files::parent_of(path))));
    return shell_quoted("./" + path);
  };
  for (const Entry& entry : inputs.entries) {
    const std::string to = place(entry.path);
    if (entry.kind == EntryKind::folder) text += fmt::format("mkdir -p {}\n", to);
    if (entry.kind == EntryKind::link)
      text += fmt::format("ln -s -- {} {}\n", shell_quoted(entry.target), to);
    if (entry.kind != EntryKind::file) continue;
    text += fmt::format("cat {}/{} >{}\n", kIn, entry.sha256, to);
    if (entry.executable) text += fmt::format("chmod +x {}\n", to);
  }
  for (std::size_t at = 0; const WebFile& file : luggage.downloads) {
    const std::string to = place(file.path);
    text += fmt::format("cat {}/download-{} >{}\n", kIn, at++, to);
  }
  return text;
}

std::string running(const porter::Trip& trip) {
  const Invocation program = trip.steps.program().invocation;
  std::string text = "export TMPDIR=/tmp\n";
  for (const std::string& variable : program.variables) {
    const auto [name, value] = cut(variable, '=');
    // The image knows where its own programs are.
    if (is_variable_name(name) && name != "PATH")
      text += fmt::format("export {}={}\n", name, shell_quoted(value));
  }
  if (trip.luggage.job_directory) text += fmt::format("export PATH={}/bin:$PATH\n", kJobPlace);
  for (const std::string& name : program.node_file_variables)
    text += fmt::format("echo {1} >/tmp/nodes; export {0}=/tmp/nodes\n", name,
                        shell_quoted(join(program.node_file_lines, "\n")));
  std::vector<std::string> words = program.interpreter;
  if (!words.empty()) words.push_back(std::string(kIn).append(kTesScript));
  words.insert(words.end(), program.arguments.begin(), program.arguments.end());
  const auto stream = [&](const std::string& path) {
    return path == "/dev/null" ? path : fmt::format("{}/{}", kOut, files::last_part(path));
  };
  text += "set +e\n(exec";
  for (const std::string& word : words) text += " " + shell_quoted(word);
  return text + fmt::format(") <{} >{} 2>{}\necho $? >{}{}\n",
                            shell_quoted(program.input.empty() ? "/dev/null" : program.input),
                            stream(program.output),
                            program.error.empty() ? "&1" : stream(program.error), kOut, kTesStatus);
}

}  // namespace

TesOrder tes_order_for(const porter::Trip& trip, const Tree& inputs, const TesService& service) {
  const auto url_of = [&](const std::string& path) {
    return keeper::url_beneath(service.storage, path.substr(service.spool.size() + 1));
  };
  const std::vector<std::string>& images = trip.job.containers.images;
  const std::string image =
      images.empty() ? service.image : images.front().substr(kRegistry.size());
  tes::Task task{
      .description = "Sheaf's job " + trip.job.label,
      .executors = {{.image = image, .command = {"/bin/sh", std::string(kIn).append(kTesRun)}}}};
  const auto bring = [&](std::string url, std::string_view name) {
    task.inputs.push_back({.url = std::move(url),
                           .path = std::string(kIn).append(name),
                           .type = std::string(tes::kFile)});
  };
  for (const std::string_view name : {kTesRun, kTesScript})
    bring(url_of(trip.errand.folder + std::string(name)), name);
  std::set<Digest> blobs;
  for (const Entry& entry : inputs.entries) {
    if (entry.kind == EntryKind::file && blobs.insert(entry.sha256).second)
      bring(url_of(trip.posting.spooled_inputs + "/" + entry.sha256), "/" + entry.sha256);
  }
  for (std::size_t at = 0; const WebFile& file : trip.luggage.downloads)
    bring(file.url, fmt::format("/download-{}", at++));
  // The exit code comes last, and so shows that all the rest has arrived.
  for (const auto& [place, path] :
       {std::pair(trip.berth.directory(), kJobPlace), {trip.berth.path(), kOut}})
    task.outputs.push_back(
        {.url = url_of(place), .path = std::string(path), .type = std::string(tes::kDirectory)});
  return {std::move(task), fmt::format("set -e\nmkdir -p {0} {1}\ncd {0}\n{2}{3}", kJobPlace, kOut,
                                       laying_out(inputs, trip.luggage), running(trip))};
}

}  // namespace sheaf::engines
