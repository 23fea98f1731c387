#include "site/turnstile.h"

#include <gtest/gtest.h>

namespace sheaf::site {
namespace {

TEST(Turnstile, OneUsersManyQuestionsDelayAnothersByOne) {
  net::Loop loop;
  net::Worker worker(loop);
  Turnstile turnstile(worker);
  std::string answered;
  const std::string asked = "aaaaabbc";
  for (const char user : asked) {
    turnstile.run(
        {.actor = {{.uid = static_cast<std::uint32_t>(user)}}}, [user] { return user; },
        [&](char whose) {
          answered += whose;
          if (answered.size() == asked.size()) loop.stop();
        });
  }
  loop.run();
  EXPECT_EQ(answered, "abcabaaa");
}

}  // namespace
}  // namespace sheaf::site
