// registry.h: whom a site has invited, who has joined it, and which users it knows.
//
// It is small and asked on every request, so all of it is in memory, which changes only once the
// disk has. It has a SQLite file of its own, which is made at the first change.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/node.h"
#include "model/trust.h"

namespace sheaf::store {

struct InvitationRecord : InvitationView {
  std::string secret_hash;
  bool withdrawn = false;
  // Whom a TES token stands for, and the login that has made it if that must stay good.
  std::uint32_t uid = 0;
  std::uint32_t member = 0;
};
BOOST_DESCRIBE_STRUCT(InvitationRecord, (InvitationView), (secret_hash, withdrawn, uid, member))

// A node, a peer, or one machine's login as a user. It lasts through renewals.
struct MemberRecord {
  std::uint32_t id = 0;  // For a node or a peer, its NodeId.
  MemberKind kind = MemberKind::node;
  std::uint32_t invitation = 0;
  // Fingerprints: of its latest key, and of the one that asked for that, whose holder may never
  // have heard the answer. Older keys are worthless.
  std::string key;
  std::string earlier_key;
  Enrolment enrolment;
  std::uint32_t uid = 0;
  bool admin = false;
  bool revoked = false;
  std::string authority;  // The fingerprint of a peer that has invited this site, which dials it.
  std::string machine;    // See Application.
};
BOOST_DESCRIBE_STRUCT(MemberRecord, (),
                      (id, kind, invitation, key, earlier_key, enrolment, uid, admin, revoked,
                       authority, machine))

struct UserRecord {
  std::uint32_t id = 0;  // The uid, or a guest's number.
  std::string name;
  bool disabled = false;
};
BOOST_DESCRIBE_STRUCT(UserRecord, (), (id, name, disabled))

class Registry {
 public:
  template <class Record>
  using Table = std::map<std::uint32_t, Record>;

  // New records, and replacements for old ones.
  struct Changes {
    std::vector<InvitationRecord> invitations;
    std::vector<MemberRecord> members;
    std::vector<UserRecord> users;
  };

  [[nodiscard]] static Result<Registry> open(std::string path);

  // All of them or none.
  [[nodiscard]] Result<void> save(const Changes& changes);

  [[nodiscard]] const Table<InvitationRecord>& invitations() const { return invitations_; }
  [[nodiscard]] const Table<MemberRecord>& members() const { return members_; }
  [[nodiscard]] const Table<UserRecord>& users() const { return users_; }

  // Each gives null if there is none.
  [[nodiscard]] const MemberRecord* holder_of(const std::string& key) const;
  [[nodiscard]] const UserRecord* user(std::uint32_t id) const;
  [[nodiscard]] const UserRecord* user_named(std::string_view name) const;
  [[nodiscard]] std::uint32_t next_guest() const;

 private:
  void adopt(const Changes& changes);

  std::string path_;
  Table<InvitationRecord> invitations_;
  Table<MemberRecord> members_;
  Table<UserRecord> users_;
  std::map<std::string, std::uint32_t> holders_;
};

}  // namespace sheaf::store
