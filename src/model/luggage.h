// luggage.h: what a portable job takes to its node, and what it brings back.
//
// In a Program the paths and URLs below are patterns, like those of its output files. In an
// Invocation they have been filled in for one task.
#pragma once

#include <boost/describe.hpp>
#include <string>
#include <vector>

#include "model/tree.h"

namespace sheaf {

struct WebFile {
  std::string path;  // In the job's directory. Each file of a folder is uploaded beneath the URL.
  std::string url;
  bool operator==(const WebFile&) const = default;
};
BOOST_DESCRIBE_STRUCT(WebFile, (), (path, url))

// A file or folder that comes back.
struct Return {
  std::string path;  // In the job's directory. Its last part may have wildcards.
  // Relative to the results' directory: its new path, or with wildcards the folder that the
  // matches go into.
  std::string destination;
  bool required = true;  // A job that completes without it has failed.
  bool operator==(const Return&) const = default;
};
BOOST_DESCRIBE_STRUCT(Return, (), (path, destination, required))

struct Luggage {
  Digest inputs;  // The Tree that the job's directory starts as. The site must have it already.
  std::vector<WebFile> downloads;
  std::string conda;  // The input that is a packed environment, to unpack once on each node.
  std::vector<std::string> build;  // A command to run in the directory once on each kind of node.
  bool job_directory = false;      // Has bin/ on PATH, lib/ on the library path, and an output/.
  std::vector<Return> returns;
  // Every file that the job makes or changes at the top of its directory comes back too, into this
  // folder of the results' directory. Empty for none, and "." for the directory itself.
  std::string new_files_to;
  bool new_files_in_folders = false;  // So do those further down, but for hidden ones.
  std::vector<WebFile> uploads;
  bool checkpoints = false;
  // What a checkpoint holds besides the results so far. If none, all that is new or changed.
  std::vector<std::string> checkpoint_files;
};
BOOST_DESCRIBE_STRUCT(Luggage, (),
                      (inputs, downloads, conda, build, job_directory, returns, new_files_to,
                       new_files_in_folders, uploads, checkpoints, checkpoint_files))

}  // namespace sheaf
