#include "site/sign_ins.h"

#include "base/log.h"
#include "base/text.h"
#include "site/passwords.h"

namespace sheaf::site {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kLongestName = 256;
constexpr Seconds kTokenLife = 2min;

Result<void> take_try(Throttle& throttle, const std::string& key) {
  const auto wait = throttle.take(key, std::chrono::steady_clock::now());
  if (!wait) return {};
  return fail({ErrorCode::forbidden, "there have been too many tries",
               "try again in " + in_words(std::chrono::ceil<Seconds>(*wait)),
               std::string(net::kRateField)});
}

// The same whether or not there is such a user.
auto wrong_password() { return fail(ErrorCode::forbidden, "the name or the password is wrong"); }

}  // namespace

SignIns::SignIns(net::Loop& loop, Gate& gate, const std::optional<Doorway>& doorway,
                 const SiteSettings& settings)
    : gate_(gate),
      doorway_(doorway),
      settings_(settings),
      callers_(20, 15s),
      guesses_(5, 1min),
      names_(25, 12s),
      crew_(loop, 8) {}

std::vector<Route> SignIns::routes() {
  return {{"GET",
           "/v1/sign-in",
           {Role::browser},
           [this](const Call& call) {
             call.answer<SignInWays>(SignInWays{settings_.name, settings_.portal.passwords});
             return Result<void>();
           }},
          {"POST", "/v1/sign-in", {Role::browser}, std::bind_front(&SignIns::sign_in, this)},
          {"POST",
           "/v1/sign-out",
           {Role::browser},
           [this](const Call& call) {
             gate_.sessions.take(call.exchange->request.bearer);
             call.exchange->respond({.body = "{}"});
             return Result<void>();
           }},
          {"POST", "/v1/login", {Role::browser}, std::bind_front(&SignIns::log_in, this)}};
}

Result<void> SignIns::sign_in(const Call& call) {
  const auto given = SHEAF_TRY(call.body<SignIn>());
  if (given.code.empty())
    return with_password(call, given, std::bind_front(&SignIns::open_session, this, call));
  // No code can be guessed, so a neighbour's failures need not keep a good one out.
  if (const auto warrant = gate_.links.take(given.code))
    return open_session(call, SHEAF_TRY(gate_.caller_with(*warrant)));
  SHEAF_TRY(take_try(callers_, call.exchange->web_caller.value_or("")));
  return fail(ErrorCode::forbidden, "this link has been used, or is too old",
              "`sheaf portal` prints a new one");
}

Result<void> SignIns::log_in(const Call& call) {
  if (!doorway_)
    return fail(ErrorCode::conflict, "no other machine can reach this site yet",
                "its administrator can set `listen`");
  return with_password(
      call, SHEAF_TRY(call.body<SignIn>()),
      [this, call = call, &doorway = *doorway_](const Caller& caller) mutable {
        call.actor = caller.actor;
        call.answer(issue_token(
            gate_, doorway, call,
            {.kind = MemberKind::user, .life = kTokenLife, .account = caller.actor.user.name}));
        return Result<void>();
      });
}

Result<void> SignIns::open_session(const Call& call, const Caller& caller) {
  const Seconds life = settings_.portal.session;
  call.answer<SessionView>(
      SessionView{gate_.sessions.issue(caller.warrant.uid, caller.warrant, life),
                  wall_clock() + life, gate_.identity_of(caller)});
  return {};
}

Result<void> SignIns::with_password(const Call& call, const SignIn& given, Then then) {
  if (!settings_.portal.passwords)
    return fail(ErrorCode::forbidden, "this site takes no passwords",
                "`sheaf portal` prints a link that signs you in");
  const std::string from = call.exchange->web_caller.value_or("");
  const std::string user(trim(given.user));
  // Tries are taken beforehand, or many could be under way at once.
  SHEAF_TRY(take_try(callers_, from));
  if (user.empty() || user.size() > kLongestName || printable(user) != user ||
      given.password.empty() || given.password.find('\0') != std::string::npos)
    return wrong_password();
  SHEAF_TRY(take_try(guesses_, from + " " + lower(user)));
  SHEAF_TRY(take_try(names_, lower(user)));
  const auto conclude = [this, from, user, then = std::move(then)](
                            const Result<std::string>& account) -> Result<void> {
    const auto uid = account ? Directory::uid_of(*account) : std::nullopt;
    if (uid.value_or(0) == 0) {
      log::warn("a sign-in as {} from {} has failed: {}", in_quotes(user), from,
                !account ? account.error().message
                : uid    ? "root may use only links"
                         : "there is no such account");
      return wrong_password();
    }
    callers_.give_back(from);
    guesses_.give_back(from + " " + lower(user));
    names_.give_back(lower(user));
    return then(SHEAF_TRY(gate_.caller_with({*uid, gate_.directory().account(*uid).gid})));
  };
  crew_.run("passwords",
            std::bind_front(check_password, settings_.portal.pam_service, user, given.password),
            [call, conclude](const Result<std::string>& account) {
              if (const Result<void> done = conclude(account); !done) call.refuse(done.error());
            });
  return {};
}

}  // namespace sheaf::site
