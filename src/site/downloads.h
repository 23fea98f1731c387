// downloads.h: a portable job's results for a browser: a list, single files, and a tar file.
//
// A browser that saves a file sends no bearer token, so it gets a path that is good once. Whatever
// a result holds, it comes as an attachment of no type, and is never shown as a page.
#pragma once

#include "site/gate.h"
#include "site/returns.h"
#include "site/secrets.h"

namespace sheaf::site {

class Downloads {
 public:
  Downloads(Gate& gate, Returns& returns, Storage& storage, std::string database)
      : gate_(gate), returns_(returns), storage_(storage), database_(std::move(database)) {}

  [[nodiscard]] std::vector<Route> routes();

 private:
  struct Permit {
    Harvest::Subject subject;
    std::string name;
    std::optional<Entry> file;
    Warrant warrant;
    std::string session;  // That has asked for it, if one has.
  };

  // Shows `seeker` the job's files on a thread until it says false, and then gives it to `then`.
  template <class Seeker, class Then>
  void walk(const Call& call, const Harvest::Subject& subject, Seeker seeker, const Then& then);
  [[nodiscard]] Result<void> list(const Call& call);
  [[nodiscard]] Result<void> prepare(const Call& call);
  [[nodiscard]] Result<void> send(Call call);

  Gate& gate_;
  Returns& returns_;
  Storage& storage_;
  std::string database_;
  Secrets<Permit> permits_;
};

}  // namespace sheaf::site
