// `sheaf plan`.

#include <algorithm>

#include "base/size.h"
#include "cli/drafting.h"
#include "cli/output.h"
#include "cli/transfers.h"
#include "files/cargo.h"
#include "files/catalogue.h"

namespace sheaf::cli {
namespace {

// Of the first task.
Result<Cargo> cargo_of(const Draft& draft) {
  const Terms& terms = draft.submission.terms;
  if (!terms.request.portable) return Cargo{};
  const files::Catalogue inputs({}, {}, SHEAF_TRY(read_inputs(draft.inputs)).tree);
  const bool is_sealed = !terms.request.sites.sealed_to.empty();
  Cargo cargo = files::cargo_of(inputs.part_for(
      is_sealed || !terms.array ? std::nullopt : std::optional(terms.array->front())));
  // No site has seen its envelope, and none is to learn what that holds.
  if (is_sealed) cargo.largest.clear();
  return cargo;
}

void print_offers(const std::vector<OfferView>& offers) {
  Table table({"SITE", "TOTAL", "STAGE-IN", "WAIT", "RUN", "STAGE-OUT", "LIMIT", "DETAIL"});
  const auto cell = [](std::optional<Duration> time) { return time ? roughly(*time) : "-"; };
  for (const OfferView& it : offers) {
    std::vector<std::string> remarks;
    if (it.via) remarks.push_back("through " + *it.via);
    if (it.reason) remarks.push_back("out: " + *it.reason);
    if (it.missing_bytes > 0) remarks.push_back(bytes_in_words(it.missing_bytes) + " to send");
    table.add({it.site, cell(it.total), cell(it.stage_in), cell(it.wait), cell(it.run),
               cell(it.stage_out), cell(it.time_limit), join(remarks, "; ")});
  }
  table.print();
}

Result<Exit> plan(const ParsedWords& words) {
  Client client;
  const Submitter submitter = SHEAF_TRY(this_submitter(client));
  Draft draft = SHEAF_TRY(draft_for(client, words, submitter));
  SHEAF_TRY(check_inputs(draft.inputs));
  SHEAF_TRY(sealer_for(client, draft));
  const PlanRequest request{draft.submission.terms, SHEAF_TRY(cargo_of(draft))};
  const auto offers = SHEAF_TRY(client.post<std::vector<OfferView>>("/v1/plan", request)
                                    .map_error(std::bind_front(placed, std::cref(draft))));
  for (const std::string& warning : draft.warnings) warn(warning);
  // A sealed job must not be shown to a site, even for a trial.
  if (request.terms.request.sites.sealed_to.empty()) {
    draft.submission.dry_run = true;
    const Receipt trial = client.post<Receipt>("/v1/jobs", draft.submission).value_or(Receipt{});
    for (const Error& doubt : trial.warnings) warn(placed(draft, doubt).message);
  }
  words.has("json") ? print_json(offers) : print_offers(offers);
  if (request.terms.array)
    chat("These are for the array's first task. The others spread over all sites that gain by it.");
  return std::ranges::any_of(offers, [](const OfferView& it) { return it.total.has_value(); })
             ? Exit::success
             : Exit::failure;
}

}  // namespace

Command plan_command() {
  return {
      .name = "plan",
      .summary = "show what each site would offer a job, and submit nothing",
      .forms = {"[OPTIONS] SCRIPT|JOBDIR [ARGUMENTS]", "[OPTIONS] -- COMMAND [ARGUMENTS]"},
      .about =
          "Takes what `sheaf submit` takes. Prints each site's time until the results would be "
          "home,\n"
          "in its four parts and best first, and why any site is out. Exits with 1 if all are.\n\n"
          "  sheaf plan --time 10h --benchmark stream=12.5 --stage-in in.dat job.sh",
      .options = {submit_options().begin(), submit_options().end()},
      .run = plan,
      .operands = Operands::end_options};
}

}  // namespace sheaf::cli
