// membership.h: what a node or a user keeps of the site that it has joined, and how it stays good.
//
// It is two files: PATH.json, and PATH.pem with the private key, which never leaves this machine.
#pragma once

#include <optional>
#include <string>

#include "model/trust.h"
#include "net/endpoint.h"

namespace sheaf::net {

struct Membership {
  int version = 1;
  Endpoint site;
  Identity identity;
  // Half way through the certificate's life by this machine's clock, which may not be the site's.
  Instant renewal_time{};

  // Empty if there is none at this path.
  [[nodiscard]] static Result<std::optional<Membership>> recall(const std::string& path);

  // As it is now: the site may have moved since the endpoint was taken from it.
  [[nodiscard]] static Result<Membership> behind(const Endpoint& site);

  // Replaces any that is there. Repeated after an answer was lost, it does not use the token again.
  [[nodiscard]] static Result<Membership> join(const std::string& path, Endpoint site,
                                               Application application);

  // Gets a new key and certificate, unless another process has just done so. Blocks.
  [[nodiscard]] Result<void> renew();
  [[nodiscard]] bool is_due() const { return renewal_time <= wall_clock(); }

  // Runs the call, having renewed if that is due. If the site finds the certificate expired, renews
  // and runs it again.
  template <class Call>
  [[nodiscard]] auto use(Call call) -> decltype(call()) {
    // A site that cannot renew, with its disk full say, may still take the old certificate.
    if (const auto renewed = is_due() ? renew() : Result<void>();
        !renewed && renewed.error().code == ErrorCode::unreachable) {
      return fail(renewed.error());
    }
    auto result = call();
    if (result || result.error().field != kExpiredField) return result;
    SHEAF_TRY(renew());
    return call();
  }

  [[nodiscard]] Result<void> remember() const;
};
BOOST_DESCRIBE_STRUCT(Membership, (), (version, site, identity, renewal_time))

// Like open_stream(), for a caller that may outlive its certificate or the site's address.
[[nodiscard]] Result<Channel> open_as_member(const Endpoint& site, const Request& request,
                                             Duration patience);

}  // namespace sheaf::net
