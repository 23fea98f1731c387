#include "site/downloads.h"

#include <fmt/core.h>

#include "base/text.h"
#include "files/beneath.h"
#include "files/tar.h"
#include "model/portal.h"

namespace sheaf::site {
namespace {

constexpr Seconds kPermitLife{60};
constexpr std::chrono::minutes kLongestPause{15};

struct Lister {
  ResultList list;

  bool operator()(const Entry& file) {
    list.has_more = std::ssize(list.files) == kPageSize;
    if (!list.has_more) list.files.push_back({file.path, file.size_bytes});
    return !list.has_more;
  }
};

struct Finder {
  std::string path;
  std::optional<Entry> found;

  // For the tar file, any will do. A name may have come through JSON, which has only UTF-8.
  bool operator()(const Entry& file) {
    if (path.empty() || as_utf8(file.path) == path) found = file;
    return !found;
  }
};

// In chunks, so that a browser can tell an archive that was cut short.
Result<void> send_tar(net::Channel& channel, Harvest& harvest, const std::string& folder) {
  const files::Sink sink = [&](std::string_view bytes) {
    return bytes.empty() ? Result<void>()
                         : channel.write_all(fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes));
  };
  while (const auto parcel = SHEAF_TRY(harvest.next()))
    SHEAF_TRY(files::add_to_tar(*parcel, folder, sink));
  SHEAF_TRY(files::end_tar(sink));
  return channel.write_all("0\r\n\r\n");
}

}  // namespace

std::vector<Route> Downloads::routes() {
  return {
      {"GET", "/v1/jobs/{id}/files", {Role::user}, std::bind_front(&Downloads::list, this)},
      {"POST", "/v1/jobs/{id}/download", {Role::user}, std::bind_front(&Downloads::prepare, this)},
      {"GET", "/v1/downloads/{name}", {Role::browser}, std::bind_front(&Downloads::send, this)}};
}

template <class Seeker, class Then>
void Downloads::walk(const Call& call, const Harvest::Subject& subject, Seeker seeker,
                     const Then& then) {
  const auto work = [this, subject, fresh = std::move(seeker)]() -> Result<Seeker> {
    const Depot::Lease lease(storage_.depot(), subject.briefing.job.record.user);
    Harvest harvest(subject, database_, lease);
    Seeker own = fresh;
    while (const auto parcel = SHEAF_TRY(harvest.next())) {
      for (const Entry& entry : parcel->tree.entries) {
        if (entry.kind == EntryKind::file && !own(entry)) return own;
      }
    }
    return own;
  };
  storage_.crew().run(
      "checks " + key_of(call.actor.user), work,
      [call, then](const Result<Seeker>& done) { done ? then(*done) : call.refuse(done.error()); });
}

Result<void> Downloads::list(const Call& call) {
  walk(call, SHEAF_TRY(returns_.harvest_for(call)), Lister{},
       [call](const Lister& all) { call.answer<ResultList>(all.list); });
  return {};
}

Result<void> Downloads::prepare(const Call& call) {
  const Harvest::Subject subject = SHEAF_TRY(returns_.harvest_for(call));
  walk(call, subject, Finder{SHEAF_TRY(call.body<DownloadRequest>()).path},
       [this, call, subject](const Finder& it) {
         if (!it.found)
           return call.refuse({ErrorCode::not_found,
                               it.path.empty() ? "the job has no results yet"
                                               : "the job has no result " + in_quotes(it.path)});
         Permit permit = it.path.empty()
                             ? Permit{subject, "job-" + call.ref.text()}
                             : Permit{subject, std::string(files::last_part(it.path)), it.found};
         permit.warrant = call.warrant;
         if (call.exchange->web_caller) permit.session = call.exchange->request.bearer;
         call.answer<DownloadLink>(DownloadLink{
             "/v1/downloads/" + permits_.issue(call.actor.user.uid, permit, kPermitLife)});
       });
  return {};
}

Result<void> Downloads::send(Call call) {
  const std::optional<Permit> found = permits_.take(call.word);
  if (!found)
    return fail(ErrorCode::not_found, "this download has been used, or is too old",
                "start it again from the job's page");
  const auto warrant =
      found->session.empty() ? found->warrant : gate_.sessions.find(found->session);
  call.actor = SHEAF_TRY(gate_.admit(*call.exchange, warrant)).actor;
  const std::optional<Entry>& file = found->file;
  const net::Response head{
      .type = "application/octet-stream",
      .headers = fmt::format("Content-Disposition: attachment; "
                             "filename*=UTF-8''{}{}\r\nContent-Security-Policy: sandbox\r\n{}\r\n",
                             net::percent_encoded(found->name), file ? "" : ".tar",
                             file ? fmt::format("Content-Length: {}", file->size_bytes)
                                  : "Transfer-Encoding: chunked")};
  storage_.stream(call, head, found->subject.briefing.job.record.user,
                  [this, permit = *found](net::Channel& channel, Depot::Lease& lease) {
                    channel.patience = kLongestPause;
                    if (permit.file)
                      return files::pour(lease.blobs().parcel({}), *permit.file,
                                         std::bind_front(&net::Channel::write_all, &channel));
                    Harvest harvest(permit.subject, database_, lease);
                    return send_tar(channel, harvest, permit.name);
                  });
  return {};
}

}  // namespace sheaf::site
