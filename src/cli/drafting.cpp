#include "cli/drafting.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/accounts.h"
#include "base/process.h"
#include "base/sha256.h"
#include "base/text.h"
#include "cli/remote_draft.h"
#include "files/bundle.h"
#include "model/reservation_views.h"
#include "net/authority.h"
#include "net/cms.h"

namespace sheaf::cli {

Result<Submitter> this_submitter(Client& client) {
  std::error_code error;
  const std::string directory = std::filesystem::current_path(error);
  if (error) return os_error("cannot find the current directory", error.value());
  Login login = login_of(geteuid());
  Submitter submitter{.user = std::move(login.name),
                      .home = std::move(login.home),
                      .shell = std::move(login.shell),
                      .host = host_name(),
                      .directory = directory,
                      .umask = umask(0),
                      .now = wall_clock()};
  umask(submitter.umask);
  for (char** variable = environ; *variable != nullptr; ++variable) {
    submitter.environment.emplace_back(*variable);
  }
  submitter.lsf_memory_unit = [&client] {
    return client.get<SiteView>("/v1/site").value_or(SiteView{}).lsf_memory_unit_bytes;
  };
  return submitter;
}

std::uint64_t inode_of(const std::string& directory) {
  struct stat status{};
  stat(directory.c_str(), &status);
  return status.st_ino;
}

Error placed(const Draft& draft, Error error) {
  const auto origin = draft.origins.find(error.field);
  return origin == draft.origins.end() ? error : located(origin->second, std::move(error));
}

Result<ReservationView> reservation_of(Client& client, const Terms& terms) {
  std::string name(split(terms.reservation, '.').front());
  std::ranges::replace(name, '/', ' ');
  return client.get<ReservationView>("/v1/reservations/" + name);
}

Result<Draft> draft_for(Client& client, const ParsedWords& words, const Submitter& submitter) {
  Draft draft = SHEAF_TRY(client.is_remote() ? draft_remote_job(words, submitter, *client.login())
                                             : draft_job(words, submitter));
  // A script may have come from another cluster, as with its partition.
  Terms& terms = draft.submission.terms;
  const auto origin = draft.origins.find("reservation");
  if (origin == draft.origins.end() || terms.reservation.empty()) return draft;
  const auto known = reservation_of(client, terms);
  if (known || known.error().code != ErrorCode::not_found) return draft;
  draft.warnings.push_back(
      fmt::format("{}: this site has no reservation {}, so the job takes its turn", origin->second,
                  in_quotes(std::exchange(terms.reservation, {}))));
  return draft;
}

Result<std::optional<Sealer>> sealer_for(Client& client, Draft& draft) {
  std::vector<std::string>& names = draft.submission.terms.request.sites.sealed_to;
  if (names.empty()) return std::nullopt;
  Sealer sealer{.key = SHEAF_TRY(net::make_key())};
  const SealRequest request{SHEAF_TRY(net::public_part(sealer.key)), std::exchange(names, {})};
  sealer.kit = SHEAF_TRY(client.post<SealKit>("/v1/seal", request));
  for (const Acquaintance& site : sealer.kit.recipients) names.push_back(site.name);
  return sealer;
}

Result<files::Parcel> Sealer::seal(const Submission& job, const files::Parcel& inputs) const {
  std::vector<std::string> readers;
  readers.reserve(kit.recipients.size());
  for (const Acquaintance& site : kit.recipients) readers.push_back(site.certificate);
  const std::string bundle = SHEAF_TRY(files::bundle(job, inputs));
  const auto sealed = std::make_shared<const std::string>(
      SHEAF_TRY(net::seal(bundle, {key, kit.certificate, kit.authority}, readers)));
  const Entry entry{.path = std::string(files::kSealedName),
                    .size_bytes = std::ssize(*sealed),
                    .sha256 = sha256_hex(*sealed)};
  return files::Parcel{{.entries = {entry}},
                       [sealed](const Entry& /*entry*/) { return file_in_memory(*sealed); }};
}

}  // namespace sheaf::cli
