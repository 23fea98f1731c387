// deputies.h: lends out deputies, and keeps them a moment, since an array's tasks end in a row.
#pragma once

#include <list>
#include <map>
#include <mutex>
#include <string>

#include "net/crew.h"
#include "site/depot.h"
#include "site/deputy.h"

namespace sheaf::site {

class Deputies {
 public:
  Deputies(net::Loop& loop, bool sudo);
  ~Deputies();

  // Runs `work` with the user's deputy on a thread, then `then` with its Result on the loop. Work
  // waits only for the same user's of the same kind.
  template <class Work, class Then>
  void run(const User& user, const std::string& kind, const Work& work, const Then& then) {
    const auto with_deputy = [this, user, work]() -> std::invoke_result_t<Work, Deputy&> {
      Deputy deputy = SHEAF_TRY(take(user));
      auto result = work(deputy);
      give_back(user, std::move(deputy), result.has_value());
      return result;
    };
    crew_.run(kind + key_of(user), with_deputy, [this, then](const auto& result) {
      dismiss_later();
      then(result);
    });
  }

 private:
  [[nodiscard]] Result<Deputy> take(const User& user);
  void give_back(const User& user, Deputy deputy, bool sound);
  void dismiss_later();

  struct Idle {
    Deputy deputy;
    std::chrono::steady_clock::time_point since;
  };

  bool sudo_;
  std::mutex mutex_;
  std::multimap<std::uint32_t, Idle> idle_;
  std::list<net::Leash> busy_;
  bool stopping_ = false;
  net::Timer dismissal_;
  net::Crew crew_;
};

}  // namespace sheaf::site
