#include "formats/staging.h"

#include <fmt/core.h>

#include <cctype>

#include "base/text.h"

namespace sheaf {
namespace {

constexpr std::string_view kArrow = "::";

Result<Transfer> read_transfer(Wishes& wishes, std::string_view option, std::string_view value) {
  // An IPv6 address has its colons in brackets.
  const std::size_t host = is_url(value) ? value.find("://[") : std::string_view::npos;
  const std::size_t at =
      value.find(kArrow, host == std::string_view::npos ? 0 : value.find(']', host));
  Transfer transfer{
      .from = tilde_expanded(value.substr(0, at), wishes.submitter.home),
      .base = wishes.base,
      .place = fmt::format("{}{}{}", wishes.where, wishes.where.empty() ? "" : ": ", option)};
  if (at != std::string_view::npos) transfer.to = value.substr(at + kArrow.size());
  if (transfer.from.empty() || (at != std::string_view::npos && transfer.to.empty())) {
    return invalid("the path is empty");
  }
  wishes.terms.request.portable = true;
  return transfer;
}

// An absolute path that lies among the results is as good as a relative one.
std::string among_results(const std::string& pattern, const Wishes& wishes) {
  if (!pattern.starts_with('/') || pattern == "/dev/null") return pattern;
  return beneath(literal_pattern(wishes.program.directory), pattern).value_or(pattern);
}

Result<void> add_result(const Transfer& transfer, Wishes& wishes) {
  const std::string path = tidy_path(transfer.from) == "." ? "*" : tidy_path(transfer.from);
  const std::string name(base_name(path));
  const std::string folder = tidy_path(path.substr(0, path.size() - name.size()));
  if (!stays_inside(path)) {
    return invalid(in_quotes(transfer.from) + " is outside the job's directory",
                   "write a relative path without '..'");
  }
  if (has_wildcards(folder)) return invalid("only the last part of a path may have wildcards");
  const bool several = has_wildcards(name);
  const std::string last = transfer.to.ends_with('/') && !several ? name : "";
  std::string destination;
  if (is_url(transfer.to)) {
    if (several) return invalid("a URL takes one file, and no wildcards");
    SHEAF_TRY(check_url(transfer.to));
    destination = url_pattern(transfer.to) + last;
    wishes.luggage.uploads.push_back({path, destination});
  } else {
    destination = among_results(tidy_path(transfer.to + last), wishes);
    if (transfer.to.empty()) destination = several ? folder : path;
    wishes.luggage.returns.push_back({path, destination, !several});
  }
  // A name with a dot is taken for a file. What tasks put in one folder is merged.
  if (wishes.terms.array && wishes.terms.array->size() > 1 && !several &&
      name.find('.') != std::string::npos &&
      !differs_by_task(destination, wishes.program.columns)) {
    wishes.warnings.push_back(fmt::format(
        "{}: each task's {} replaces the last; put %a where it goes, as in {}", transfer.place,
        in_quotes(path), in_quotes(fmt::format("{}{}%a/", path, kArrow))));
  }
  return {};
}

}  // namespace

Result<void> add_stage_in(Wishes& wishes, std::string_view value) {
  Transfer transfer = SHEAF_TRY(read_transfer(wishes, "--stage-in", value));
  wishes.stage_in.push_back(std::move(transfer));
  return {};
}

Result<void> add_stage_out(Wishes& wishes, std::string_view value) {
  Transfer transfer = SHEAF_TRY(read_transfer(wishes, "--stage-out", value));
  if (transfer.from.find("://") != std::string::npos) {
    return invalid("it does not say which file goes to the URL", "write it as NAME::URL");
  }
  wishes.stage_out.push_back(std::move(transfer));
  return {};
}

Result<void> set_build(Wishes& wishes, std::string_view value) {
  wishes.luggage.build.clear();
  if (trim(value).empty()) return {};
  wishes.luggage.build = {"/bin/sh", "-ec", std::string(value)};
  wishes.terms.request.portable = true;
  return {};
}

Result<void> set_conda(Wishes& wishes, std::string_view value) {
  if (is_url(value)) return invalid("it takes a file, not a URL", "download the archive first");
  wishes.conda = SHEAF_TRY(read_transfer(wishes, "--conda", value));
  return {};
}

void settle_directory(Wishes& wishes) {
  // PBS and Grid Engine would start in the home directory.
  if (wishes.terms.request.portable && !wishes.names_directory) {
    wishes.program.directory = wishes.submitter.directory;
  }
}

Result<void> settle_results(Wishes& wishes) {
  Program& program = wishes.program;
  Luggage& luggage = wishes.luggage;
  program.output = among_results(program.output, wishes);
  program.error = among_results(program.error, wishes);
  for (const Transfer& transfer : wishes.stage_out) {
    const auto added = add_result(transfer, wishes);
    if (!added) return fail(located(transfer.place, added.error()));
  }
  if (luggage.job_directory) {
    luggage.returns.push_back({"output", wishes.terms.array ? "output/%a" : "output", false});
  } else if (wishes.stage_out.empty() && !wishes.names_results) {
    luggage.new_files_to = ".";
    luggage.new_files_in_folders = true;
  }
  return {};
}

std::string url_pattern(std::string_view url) {
  const auto is_hex = [&](std::size_t at) {
    return at < url.size() && std::isxdigit(static_cast<unsigned char>(url[at])) != 0;
  };
  std::string pattern;
  for (std::size_t at = 0; at < url.size(); ++at) {
    pattern += url[at];
    if (url[at] != '%' || !is_hex(at + 1) || !is_hex(at + 2)) continue;
    const bool is_width = url[at + 1] == '0' && url[at + 2] <= '9';
    if (!is_width) pattern += '%';
  }
  return pattern;
}

PatternFacts facts_for(const Wishes& wishes, ForTask task, const std::vector<SweepRow>& rows) {
  if (!task && wishes.terms.array) task = wishes.terms.array->front();
  PatternFacts facts{.task = task,
                     .name = wishes.terms.name,
                     .user = wishes.submitter.user,
                     .columns = wishes.program.columns};
  const std::size_t row = task.value_or(0) - first_row_task(wishes.program);
  if (row < rows.size()) facts.row = rows[row];
  return facts;
}

}  // namespace sheaf
