#include <gtest/gtest.h>

#include <memory>
#include <thread>

#include "net/loop.h"

namespace sheaf::net {
namespace {

TEST(Worker, WhatItsWorkHoldsIsReleasedOnTheLoop) {
  Loop loop;
  Worker worker(loop);
  std::thread::id releaser;
  std::shared_ptr<void> held(nullptr, [&](void* /*nothing*/) {
    releaser = std::this_thread::get_id();
    loop.stop();
  });
  worker.run([held = std::move(held)] { return 0; }, [](int /*result*/) {});
  loop.run();
  EXPECT_EQ(releaser, std::this_thread::get_id());
}

}  // namespace
}  // namespace sheaf::net
