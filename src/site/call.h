// call.h: one API request, with its caller, and the ways to answer it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "model/records.h"
#include "net/http_server.h"

namespace sheaf::site {

// A stranger is anybody who calls over TLS, with a good certificate or without.
enum class Role : std::uint8_t { user, administrator, node, peer, stranger };
BOOST_DESCRIBE_ENUM(Role, user, administrator, node, peer, stranger)

struct Call {
  std::shared_ptr<net::Exchange> exchange;
  Actor actor;                 // If a user is calling.
  std::optional<NodeId> node;  // If a node or a peer is.
  std::string word;            // The {name} in the path, if it has one.
  TaskRef ref;                 // The {id} in the path, if it has one.

  template <class T>
  void answer(const Result<T>& result) const {
    result ? send(to_json(*result)) : refuse(result.error());
  }
  void refuse(const Error& error) const { exchange->respond(net::refusal(error)); }

  // An empty body reads as an empty object.
  template <class T>
  [[nodiscard]] Result<T> body() const {
    const std::string& text = exchange->request.body;
    return text.empty() ? T{} : from_json<T>(text);
  }

  [[nodiscard]] std::optional<std::string> parameter(std::string_view name) const;
  [[nodiscard]] Result<std::optional<std::int64_t>> number(std::string_view name,
                                                           std::int64_t most) const;
  [[nodiscard]] Result<std::vector<State>> states() const;

 private:
  void send(const std::string& json) const;
};

}  // namespace sheaf::site
