// call.h: one API request, with its caller, and the ways to answer it.
#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "model/monitoring.h"
#include "model/records.h"
#include "net/http_server.h"

namespace sheaf::site {

// A stranger is anybody who calls over TLS, with a good certificate or without, and a browser is
// anybody who calls the portal. A job and the holder of a TES token each act for a user.
enum class Role : std::uint8_t { user, administrator, node, peer, job, tes, stranger, browser };
BOOST_DESCRIBE_ENUM(Role, user, administrator, node, peer, job, tes, stranger, browser)

// What a user has shown, by which a session of the portal asks again at every request who they are.
struct Warrant {
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  std::uint32_t member = 0;  // None for an account of the site's own machine.
};

struct Call {
  std::shared_ptr<net::Exchange> exchange;
  Actor actor;                 // If a user is calling.
  std::optional<NodeId> node;  // If a node or a peer is.
  std::string word;            // The {name} in the path, if it has one.
  TaskRef ref;                 // The {id} in the path, if it has one.
  Warrant warrant;
  std::optional<Parentage> job;  // If a job is calling.
  const std::function<void(AuditEntry)>* auditor = nullptr;
  // For a route that borrows another's work: turns that one's answer into its own.
  std::function<std::string(const std::string&)> reword;

  // Puts what the caller has done on record, in the commit of whatever has just been applied.
  void audit(std::string action, std::string subject, std::string detail = {}) const;

  template <class T>
  void answer(const Result<T>& result) const {
    result ? send(to_json(*result)) : refuse(result.error());
  }
  // Sends these very bytes, whether or not they are UTF-8.
  void answer_verbatim(const Result<std::string>& json) const;
  void refuse(const Error& error) const { exchange->respond(net::refusal(error)); }

  // An empty body reads as an empty object.
  template <class T>
  [[nodiscard]] Result<T> body() const {
    const std::string& text = exchange->request.body;
    return text.empty() ? T{} : from_json<T>(text);
  }

  // Refuses a request that has not asked to upgrade its connection.
  [[nodiscard]] Result<void> check_upgrade() const;

  [[nodiscard]] std::optional<std::string> parameter(std::string_view name) const;
  [[nodiscard]] Result<std::optional<std::int64_t>> number(
      std::string_view name, std::int64_t most = std::numeric_limits<std::int64_t>::max()) const;
  [[nodiscard]] Result<std::optional<Instant>> time(std::string_view name) const;
  [[nodiscard]] Result<std::vector<State>> states() const;

 private:
  void send(const std::string& json) const;
};

}  // namespace sheaf::site
