#include "net/membership.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "base/json_codec.h"
#include "net/authority.h"
#include "net/http_client.h"

namespace sheaf::net {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPatience = 30s;
constexpr Duration kRetryPause = 500ms;
constexpr int kJoinTries = 3;
constexpr std::size_t kKeyLabelLength = 8;

std::string path_of(const Endpoint& site) {
  return std::filesystem::path(site.credentials_file).replace_extension();
}

Result<Fd> lock(const std::string& path) {
  Fd file = SHEAF_TRY(open_file(path + ".lock", O_WRONLY | O_CREAT));
  while (flock(file.get(), LOCK_EX) != 0) {
    if (errno != EINTR) return os_error("cannot lock " + path + ".lock");
  }
  return file;
}

Result<void> adopt(Membership& membership, const std::string& key,
                   const Result<std::string>& answer) {
  Grant grant = SHEAF_TRY(answer.and_then(from_json<Grant>));
  SHEAF_TRY(save_secret(membership.site.credentials_file, key + grant.certificate));
  membership.identity = std::move(grant.identity);
  membership.renewal_time = wall_clock() + Duration(grant.life) / 2;
  return membership.remember();
}

// `sent` says whether the site may have heard. The address that answered is put first.
Result<std::string> apply(Endpoint& site, const Application& application, bool& sent) {
  std::size_t answered = 0;
  Channel channel = SHEAF_TRY(dial(site, kPatience, &answered).map_error([](Error error) {
    if (error.code == ErrorCode::conflict) {
      error.hint = "the token is from another site, or from this one before its state was lost";
    }
    return error;
  }));
  std::swap(site.addresses.front(), site.addresses.at(answered));
  sent = true;
  Response response = SHEAF_TRY(
      round_trip(channel, {.method = "POST", .path = "/v1/join", .body = to_json(application)}));
  if (response.status != 200) return fail(error_in(response));
  return std::move(response.body);
}

}  // namespace

Result<std::optional<Membership>> Membership::recall(const std::string& path) {
  const auto text = read_file(path + ".json");
  if (!text && text.error().code == ErrorCode::not_found) return std::nullopt;
  Membership membership =
      SHEAF_TRY(text.and_then(from_json<Membership>).map_error([&](Error error) {
        error.hint = "remove the file, and join again with a new token";
        return located(path + ".json", std::move(error));
      }));
  // The folder may have been moved.
  membership.site.credentials_file = path + ".pem";
  return membership;
}

Result<Membership> Membership::behind(const Endpoint& site) {
  std::optional<Membership> membership = SHEAF_TRY(recall(path_of(site)));
  if (membership && membership->site.authority == site.authority) return *std::move(membership);
  return fail(ErrorCode::not_found, path_of(site) + ".json no longer names this site");
}

Result<Channel> open_as_member(const Endpoint& site, const Request& request, Duration patience) {
  if (site.credentials_file.empty()) return open_stream(site, request, patience);
  Membership membership = SHEAF_TRY(Membership::behind(site));
  return membership.use([&] { return open_stream(membership.site, request, patience); });
}

Result<void> Membership::remember() const {
  return save_secret(path_of(site) + ".json", to_json(*this) + "\n");
}

Result<Membership> Membership::join(const std::string& path, Endpoint site,
                                    Application application) {
  const Fd held = SHEAF_TRY(lock(path));
  // The site knows a repeated application by its key, so that is kept until the answer has come.
  const std::string key_file =
      fmt::format("{}-{}.key", path, application.secret.substr(0, kKeyLabelLength));
  bool sent = access(key_file.c_str(), F_OK) == 0;
  const std::string key = SHEAF_TRY(lasting_key(key_file));
  application.public_key = SHEAF_TRY(public_part(key));

  auto answer = apply(site, application, sent);
  const auto is_lost = [&] {
    return !answer && sent && answer.error().code == ErrorCode::unreachable;
  };
  for (int tries = 1; tries < kJoinTries && is_lost(); ++tries) {
    std::this_thread::sleep_for(kRetryPause);
    answer = apply(site, application, sent);
  }
  if (is_lost()) answer.error().hint = "run this again: here, the token is still good";
  if (!answer && !is_lost()) unlink(key_file.c_str());

  Membership membership{.site = std::move(site)};
  membership.site.credentials_file = path + ".pem";
  SHEAF_TRY(adopt(membership, key, answer));
  unlink(key_file.c_str());
  return membership;
}

Result<void> Membership::renew() {
  const std::string path = path_of(site);
  const Fd held = SHEAF_TRY(lock(path));
  const auto latest = SHEAF_TRY(recall(path));
  if (latest && latest->renewal_time != renewal_time) {
    *this = *latest;
    if (!is_due()) return {};
  }
  const std::string key = SHEAF_TRY(make_key());
  const Application application{.public_key = SHEAF_TRY(public_part(key))};
  const Request request{.method = "POST", .path = "/v1/renew", .body = to_json(application)};
  return adopt(*this, key, ask(site, request, kPatience));
}

}  // namespace sheaf::net
