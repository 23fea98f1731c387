// client.h: typed calls to a site's API: the one that is up in the installation, or else the one
// that its user has logged in to. A job that has neither calls through a socket of its own.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "formats/home.h"
#include "model/views.h"
#include "net/membership.h"

namespace sheaf::cli {

struct Persistence {
  // How long the site may be silent. Empty for ever.
  std::optional<Duration> patience = Seconds{30};
  // For a call that is safe to repeat: how long to keep trying after the site was lost in the
  // middle of it, or after it has answered this client before.
  Duration retry_for{};
};

class Client {
 public:
  Client();
  // Never calls as a job.
  explicit Client(Home home);

  // From now on it calls as the job that it runs in, if there is one.
  void speak_for_job();
  [[nodiscard]] bool speaks_for_job() const { return is_job_; }

  template <class T>
  [[nodiscard]] Result<T> get(const std::string& path, const net::Query& query = {},
                              Persistence how = {}) {
    return call({.path = path, .query = query}, how).and_then(from_json<T>);
  }

  template <class T, class Body>
  [[nodiscard]] Result<T> post(const std::string& path, const Body& body, Persistence how = {}) {
    return call({.method = "POST", .path = path, .body = to_json(body)}, how)
        .and_then(from_json<T>);
  }

  // Gives the body of a successful answer, or the site's own error.
  [[nodiscard]] Result<std::string> call(const net::Request& request, Persistence how = {});

  // For a route that upgrades the connection.
  [[nodiscard]] Result<net::Channel> open_stream(net::Request request);

  // Whether the site is on another machine, and so shares no files or accounts with this one.
  [[nodiscard]] bool is_remote() const { return login() != nullptr; }
  // Who the caller is at such a site. Null otherwise.
  [[nodiscard]] const Identity* login() const {
    return guest_ ? &*guest_ : login_ ? &login_->identity : nullptr;
  }
  // The caller's name at the site.
  [[nodiscard]] std::string user_name() const;

  // Whether any request has reached the site, answered or not.
  [[nodiscard]] bool has_connected() const { return connected_; }

 private:
  [[nodiscard]] net::Endpoint endpoint() const;
  [[nodiscard]] Error no_local_site() const;
  [[nodiscard]] Result<net::Channel> connect();
  [[nodiscard]] Result<std::string> attempt(const net::Request& request,
                                            std::optional<Duration> patience);

  Home home_;
  std::optional<net::Membership> login_;
  std::optional<Error> unusable_;     // Why the login cannot be read.
  std::optional<net::Channel> kept_;  // From the last call, to save a handshake.
  std::chrono::steady_clock::time_point kept_until_;
  bool connected_ = false;
  std::string job_socket_;
  bool is_job_ = false;
  std::optional<Identity> guest_;  // In a portable job.
};

// "/v1/jobs/12_3/why"
[[nodiscard]] std::string job_path(const TaskRef& job, std::string_view route = "");

// Every page of a list. `go_past` changes the query to ask for what follows an item.
template <class Item>
[[nodiscard]] Result<std::vector<Item>> all_pages(Client& client, const std::string& path,
                                                  net::Query query, auto go_past,
                                                  Persistence how = {}) {
  std::vector<Item> all;
  while (true) {
    const auto page = SHEAF_TRY(client.get<std::vector<Item>>(path, query, how));
    all.insert(all.end(), page.begin(), page.end());
    if (std::ssize(page) < kPageSize) return all;
    go_past(query, page.back());
  }
}

// Of a job's tasks, or of their log files.
template <class Item>
[[nodiscard]] Result<std::vector<Item>> all_tasks(Client& client, const std::string& path,
                                                  net::Query query, Persistence how = {}) {
  const auto go_past = [](net::Query& next, const Item& last) {
    next["from"] = std::to_string(last.id.task.value_or(0) + 1);
  };
  return all_pages<Item>(client, path, std::move(query), go_past, how);
}

}  // namespace sheaf::cli
