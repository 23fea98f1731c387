#include "model/container.h"

#include <gtest/gtest.h>

namespace sheaf {
namespace {

TEST(Images, AreToldApartByTheirNames) {
  EXPECT_EQ(kind_of_image(image_url("debian:12")), ImageKind::registry);
  EXPECT_EQ(kind_of_image(image_url("lab/backup.tar")), ImageKind::registry);
  EXPECT_EQ(kind_of_image("/images/Tools.TAR.GZ"), ImageKind::archive);
  EXPECT_EQ(kind_of_image("tools.sif"), ImageKind::apptainer);
  EXPECT_EQ(kind_of_image(image_url("oras://host/tools.tar")), ImageKind::apptainer);
}

TEST(Images, MayChangeUnlessTheyNameAVersion) {
  EXPECT_TRUE(may_change("docker://debian"));
  EXPECT_TRUE(may_change("docker://host:5000/debian"));
  EXPECT_TRUE(may_change("docker://debian:latest"));
  EXPECT_FALSE(may_change("docker://host:5000/debian:12"));
  EXPECT_FALSE(may_change("docker://debian@sha256:00"));
}

TEST(Images, CannotReadAsOptionsOrOtherTransports) {
  for (const char* image :
       {"", "docker://", "docker://-v", "docker://a b", "docker-daemon://a", "-v", "/a:b.tar"})
    EXPECT_FALSE(check_image(image, false)) << image;
  EXPECT_FALSE(check_image("/etc/tools.sif", true));
  EXPECT_TRUE(check_image("my images/tools.sif", true));
}

}  // namespace
}  // namespace sheaf
