#include "net/cms.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdio>

#include "base/posix.h"
#include "net/authority.h"

namespace sheaf::net {
namespace {

using testing::HasSubstr;

Authority new_site() {
  const std::string path = testing::TempDir() + "sheaf-" + random_token();
  Authority site = Authority::open(path, "site", wall_clock()).value();
  std::ignore = std::remove(path.c_str());
  return site;
}

class Seal : public testing::Test {
 protected:
  [[nodiscard]] std::string sealed_by(const Authority& voucher, const std::string& name) const {
    const std::string key = make_key().value();
    const std::string certificate =
        voucher.certify(public_part(key).value(), name, wall_clock(), wall_clock()).value();
    return seal(content, {key, certificate, voucher.certificate()},
                {host.certificate(), other.certificate()})
        .value();
  }
  [[nodiscard]] std::string opened(std::string_view sealed, const Authority& reader) const {
    const auto inside = unseal(sealed, reader.pem(), "ana", home.fingerprint());
    return inside ? *inside : inside.error().message;
  }

  std::string content{"secret\r\n\0 bytes", 15};
  Authority home = new_site();
  Authority host = new_site();
  Authority other = new_site();
};

TEST_F(Seal, OpensAtEachNamedSiteAndNoOther) {
  const std::string sealed = sealed_by(home, signer_name("ana"));
  EXPECT_THAT(sealed, testing::Not(HasSubstr("secret")));
  EXPECT_EQ(opened(sealed, host), content);
  EXPECT_EQ(opened(sealed, other), content);
  EXPECT_THAT(opened(sealed, home), HasSubstr("not sealed to this site"));
}

TEST_F(Seal, NoChangedByteChangesWhatIsRead) {
  const std::string sealed = sealed_by(home, signer_name("ana"));
  std::size_t refused = 0;
  for (std::size_t at = 0; at < sealed.size(); ++at) {
    std::string changed = sealed;
    changed[at] = static_cast<char>(~changed[at]);
    const auto inside = unseal(changed, host.pem(), "ana", home.fingerprint());
    // Some bytes concern only the other reader.
    EXPECT_EQ(inside.value_or(content), content);
    if (!inside) ++refused;
  }
  EXPECT_GT(refused, sealed.size() * 3 / 4);
}

TEST_F(Seal, MustBeSignedByTheUserOnTheWordOfTheHomeSite) {
  EXPECT_THAT(opened(sealed_by(home, signer_name("bob")), host),
              HasSubstr("not signed by its user"));
  EXPECT_THAT(opened(sealed_by(home, "node ana"), host), HasSubstr("not signed by its user"));
  EXPECT_THAT(opened(sealed_by(other, signer_name("ana")), host),
              HasSubstr("not one that its home site vouches for"));
}

}  // namespace
}  // namespace sheaf::net
