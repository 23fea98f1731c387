// fixtures.h: the named pipes and outward links in a cradle's directory.
//
// Neither travels as a file, and a restored script does not repeat the steps that made them.
#pragma once

#include <boost/describe.hpp>
#include <string>
#include <vector>

namespace sheaf::keeper {

struct Fixture {
  std::string path;
  std::string target;  // Empty for a pipe.
};
BOOST_DESCRIBE_STRUCT(Fixture, (), (path, target))

[[nodiscard]] std::vector<Fixture> fixtures_in(const std::string& directory);

// Leaves alone those that are there. CRIU names any that it misses.
void put_back(const std::vector<Fixture>& fixtures);

}  // namespace sheaf::keeper
