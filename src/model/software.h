// software.h: a program that a node's owner has installed, and what a job needs in order to use it.
#pragma once

#include <boost/describe.hpp>
#include <string>
#include <vector>

namespace sheaf {

struct Software {
  std::string name;
  std::string setup;                // Shell text, run with the job's rights before its program.
  std::vector<std::string> mounts;  // Folders that a sandbox shows, read-only.
  bool operator==(const Software&) const = default;
};
BOOST_DESCRIBE_STRUCT(Software, (), (name, setup, mounts))

}  // namespace sheaf
