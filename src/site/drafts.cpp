#include "site/drafts.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "base/sha256.h"
#include "base/socket_pair.h"
#include "base/text.h"
#include "files/cargo.h"
#include "files/check.h"
#include "files/transfer.h"
#include "formats/forms.h"
#include "model/portal.h"
#include "site/drafter.h"

namespace sheaf::site {
namespace {

constexpr std::int64_t kLargestPart = 64 * kMiB;

using Places = std::map<Digest, std::string>;

Result<void> check_uploads(const std::vector<Upload>& uploads, const files::Blobs& blobs) {
  Tree tree;
  std::int64_t bytes = 0;
  for (const Upload& upload : uploads) {
    tree.entries.push_back({.path = upload.path, .sha256 = sha256_hex("")});
    for (const Digest& part : upload.parts) {
      const auto size =
          files::is_digest(part) && blobs.touch(part) ? blobs.size_of(part) : std::nullopt;
      if (!size)
        return fail(ErrorCode::not_found, "the site lacks a part of " + in_quotes(upload.path),
                    "upload it again");
      bytes += *size;
    }
  }
  if (bytes > kLargestUpload)
    return invalid("the files have more than " + bytes_in_words(kLargestUpload),
                   "use `sheaf submit`");
  std::ranges::sort(tree.entries, {}, &Entry::path);
  return files::check_tree(tree);
}

// Gives where each file is, by the digest of the whole.
Result<Places> lay_out(const std::vector<Upload>& uploads, const files::Blobs& blobs,
                       const std::filesystem::path& folder) {
  SHEAF_TRY(make_folder(folder, 0700));
  Places places;
  for (const auto& [path, parts, executable] : uploads) {
    const std::filesystem::path place = folder / path;
    SHEAF_TRY(make_folder(place.parent_path(), 0700));
    const Fd file =
        SHEAF_TRY(open_file(place, O_WRONLY | O_CREAT | O_EXCL, executable ? 0700 : 0600));
    Sha256 hash;
    for (const Digest& part : parts) {
      const Fd blob = SHEAF_TRY(blobs.open(part));
      const std::string bytes = SHEAF_TRY(read_all(blob.get(), path, kLargestPart));
      hash.add(bytes);
      SHEAF_TRY(write_all(file.get(), bytes, path));
    }
    places.emplace(hash.hex(), place);
  }
  return places;
}

// Through the usual transfer, which checks each file and sees to the quota.
Result<Digest> keep(const Tree& tree, const Places& places, Depot::Lease& lease) {
  const auto open = [&](const Entry& entry) -> Result<Fd> {
    if (!places.contains(entry.sha256))
      return invalid(in_quotes(entry.path) + " is not among the uploads");
    return open_file(places.at(entry.sha256), O_RDONLY);
  };
  SocketPair ends = SHEAF_TRY(socket_pair("cannot store the files"));
  Result<Digest> sent;
  {
    const std::jthread sender([&] {
      net::Channel channel(std::move(ends.theirs));
      sent = files::push(channel, {tree, open});
    });
    net::Channel channel(std::move(ends.ours));
    std::ignore = files::receive(
        channel, lease.blobs(),
        {.admit = [&](const Tree& /*tree*/, std::int64_t bytes) { return lease.reserve(bytes); }});
  }
  return sent;
}

Result<DraftView> draft_in(Depot::Lease& lease, const std::vector<Upload>& uploads,
                           const DraftOrder& order) {
  SHEAF_TRY(check_uploads(uploads, lease.blobs()));
  const Places places =
      SHEAF_TRY(lay_out(uploads, lease.blobs(), order.root + std::string(kUploadFolder)));
  Drafted job = SHEAF_TRY(draft_apart(order));
  std::optional<Luggage>& luggage = job.submission.program.luggage;
  if (luggage) luggage->inputs = SHEAF_TRY(keep(job.inputs, places, lease));
  job.submission.key = random_token();
  const std::optional<IndexSet>& array = job.submission.terms.array;
  job.cargo = files::cargo_of(files::Catalogue({}, {}, job.inputs)
                                  .part_for(array ? std::optional(array->front()) : std::nullopt));
  return DraftView(std::move(job));
}

}  // namespace

Drafts::Drafts(net::Loop& loop, Storage& storage, const Home& home, const SiteSettings& settings)
    : storage_(storage),
      folder_(home.folder(Daemon::site) + "/drafts"),
      settings_(settings),
      crew_(loop, 1) {
  std::error_code error;
  std::filesystem::remove_all(folder_, error);
}

std::vector<Route> Drafts::routes() {
  return {{"POST", "/v1/blobs", {Role::user}, std::bind_front(&Drafts::take_blob, this)},
          {"POST", "/v1/drafts", {Role::user}, std::bind_front(&Drafts::draft, this)},
          {"GET", "/v1/applications", {Role::user}, [this](const Call& call) {
             call.answer<std::vector<Form>>(settings_.applications);
             return Result<void>();
           }}};
}

Result<void> Drafts::take_blob(const Call& call) {
  const auto store = [&depot = storage_.depot(), user = call.actor.user,
                      bytes = std::move(call.exchange->request.body)]() -> Result<Piece> {
    Depot::Lease lease(depot, user);
    Piece piece{sha256_hex(bytes), std::ssize(bytes)};
    if (lease.blobs().touch(piece.sha256)) return piece;
    SHEAF_TRY(lease.reserve(piece.size_bytes));
    SHEAF_TRY(lease.blobs().put(bytes));
    return piece;
  };
  storage_.crew().run("uploads " + key_of(call.actor.user), store,
                      [this, call](const Result<Piece>& piece) {
                        storage_.collect_later();
                        call.answer(piece);
                      });
  return {};
}

Result<void> Drafts::draft(const Call& call) {
  auto request = SHEAF_TRY(call.body<DraftRequest>());
  if (request.files.size() > kMostUploads)
    return invalid(fmt::format("there are more than {} files", kMostUploads), "use `sheaf submit`");
  if (!request.application.empty()) {
    const Form* form = find_named(settings_.applications, request.application);
    if (form == nullptr)
      return fail(ErrorCode::not_found,
                  "this site has no application " + in_quotes(request.application));
    request.words = SHEAF_TRY(words_for(*form, request.values, request.words));
  }
  const User& user = call.actor.user;
  const DraftOrder order{folder_ + "/" + random_token(), std::move(request.words), user.name,
                         settings_.lsf_memory_unit_bytes, user.uid == geteuid()};
  const auto read = [&depot = storage_.depot(), user, order, uploads = std::move(request.files)] {
    Depot::Lease lease(depot, user);
    Result<DraftView> view = draft_in(lease, uploads, order);
    std::error_code error;
    std::filesystem::remove_all(order.root, error);
    return view;
  };
  // One at a time for each user, since its copies are outside the quota.
  crew_.run(key_of(user), read, [this, call](const Result<DraftView>& view) {
    storage_.collect_later();
    call.answer(view);
  });
  return {};
}

}  // namespace sheaf::site
