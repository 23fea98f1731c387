#include "exec/web.h"

#include <gtest/gtest.h>

namespace sheaf::keeper {
namespace {

TEST(Urls, LoseTheirSecretsInMessages) {
  EXPECT_EQ(url_in_words("https://ana:secret@host/a@b?signature=1"), "https://host/a@b");
  EXPECT_EQ(url_in_words("http://host/a@b"), "http://host/a@b");
}

}  // namespace
}  // namespace sheaf::keeper
