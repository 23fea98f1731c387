// gate.h: says who is calling, and breaks the connections of those who may call no longer.
//
// On the Unix socket the kernel names a user, and only the agent's key makes a node. Over TLS a
// certificate names a member, and the registry says what that member is now. A pilot has a key. At
// the portal a session stands for one of those. A TES token counts on any listener, and a job is
// known by the keeper that relays its call.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "formats/config.h"
#include "site/call.h"
#include "site/directory.h"
#include "site/secrets.h"
#include "store/registry.h"

namespace sheaf::site {

inline constexpr NodeId kLocalNode{1};

struct Caller {
  Role role = Role::stranger;
  Actor actor;
  std::optional<NodeId> node;
  Warrant warrant;
  std::optional<Parentage> job;
};

class Gate {
 public:
  Gate(store::Registry registry, const SiteSettings& settings, std::string site_id,
       std::string agent_key);

  // Gives the pilot that holds a key.
  std::function<std::optional<NodeId>(std::string_view)> pilot_behind;
  // Gives the job that an attempt calls as.
  std::function<Result<Caller>(AttemptId)> job_behind;

  Secrets<Warrant> links;  // That sign a browser in.
  Secrets<Warrant> sessions;

  // A failure says why the caller is a stranger.
  [[nodiscard]] Result<Caller> identify(const net::Exchange& exchange);

  // For a browser that has been let in on that warrant before.
  [[nodiscard]] Result<Caller> admit(const net::Exchange& exchange,
                                     const std::optional<Warrant>& warrant);
  // Both leave aside whether a certificate has expired.
  [[nodiscard]] Result<store::MemberRecord> member_behind(const net::Credential& credential) const;
  [[nodiscard]] Result<Caller> caller_for(const store::MemberRecord& member);

  [[nodiscard]] Result<Caller> caller_with(const Warrant& warrant);
  [[nodiscard]] Result<Caller> holder_of_tes_token(const std::string& token);
  // For a peer's user whom the policy gives this account. Never an administrator.
  [[nodiscard]] Result<Actor> actor_with_account(const std::string& name);

  [[nodiscard]] Identity identity_of(const Caller& caller);
  [[nodiscard]] Enrolment enrolment_of(NodeId node);
  // Among those that have used a token, whether or not their agents have ever dialled.
  [[nodiscard]] std::optional<NodeId> node_named(std::string_view name) const;
  [[nodiscard]] Result<void> check_enabled(std::uint32_t uid) const;
  // Whether the account is an administrator wherever it calls from.
  [[nodiscard]] bool is_admin(const Account& account) const;

  // Stores the changes, then cuts off every member that is revoked and every user that is disabled,
  // but for `asker`, which is still owed its answer.
  [[nodiscard]] Result<void> shut_out(const store::Registry::Changes& changes,
                                      const net::Exchange* asker = nullptr);
  // Does nothing for the site's own node.
  [[nodiscard]] Result<void> revoke(NodeId node, const net::Exchange* asker = nullptr);

  [[nodiscard]] bool serves_everybody() const { return owner_ == 0 || settings_.sudo; }
  [[nodiscard]] store::Registry& registry() { return registry_; }
  [[nodiscard]] Directory& directory() { return directory_; }
  [[nodiscard]] const Account& owner() { return directory_.account(owner_); }

 private:
  struct Connection {
    net::Leash leash;
    std::uint32_t member = 0;  // None on the Unix socket.
    std::optional<std::uint32_t> uid;
  };

  [[nodiscard]] Result<Caller> identify_local(const net::Exchange::Account& local,
                                              const std::string& bearer);
  void watch(const net::Exchange& exchange, const Caller& caller, std::uint32_t member);

  store::Registry registry_;
  const SiteSettings& settings_;
  std::string site_id_;
  std::string agent_key_;
  std::uint32_t owner_;
  Directory directory_;
  // By exchange, which serves a connection's requests one after another. The address of one that is
  // gone may come again while its upgraded connection lives on.
  std::multimap<const net::Exchange*, Connection> connections_;
  std::size_t prune_at_ = 0;
};

}  // namespace sheaf::site
