// portal.h: the part of the API that a browser needs: signing in, uploads, forms and downloads.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/size.h"
#include "model/grid.h"
#include "model/named_value.h"
#include "model/submission.h"
#include "model/tree.h"
#include "model/trust.h"

namespace sheaf {

struct PortalLink {
  std::string url;
  Instant expiry_time{};
  bool is_loopback = true;
};
BOOST_DESCRIBE_STRUCT(PortalLink, (), (url, expiry_time, is_loopback))

// What anybody who reaches the portal may know.
struct SignInWays {
  std::string site;
  bool passwords = false;
};
BOOST_DESCRIBE_STRUCT(SignInWays, (), (site, passwords))

// The code of a link, or else the other two.
struct SignIn {
  std::string code;
  std::string user;
  std::string password;
};
BOOST_DESCRIBE_STRUCT(SignIn, (), (code, user, password))

struct SessionView {
  std::string token;
  Instant expiry_time{};
  Identity identity;
};
BOOST_DESCRIBE_STRUCT(SessionView, (), (token, expiry_time, identity))

enum class FieldKind : std::uint8_t { text, number, choice, flag, file };
BOOST_DESCRIBE_ENUM(FieldKind, text, number, choice, flag, file)

struct FormField {
  std::string name;
  std::string label;
  std::string help;
  FieldKind kind = FieldKind::text;
  std::string initial;
  bool required = true;
  std::vector<std::string> choices;
  std::optional<double> min;
  std::optional<double> max;
  std::string word;  // What a flag stands for when it is set.
  bool operator==(const FormField&) const = default;
};
BOOST_DESCRIBE_STRUCT(FormField, (),
                      (name, label, help, kind, initial, required, choices, min, max, word))

// An application, as its administrator has described it. "{name}" in a word is a field's value.
struct Form {
  std::string name;
  std::string title;
  std::string description;
  std::vector<std::string> command;
  std::vector<std::string> options;  // Of `sheaf submit`.
  std::vector<FormField> fields;
  bool operator==(const Form&) const = default;
};
BOOST_DESCRIBE_STRUCT(Form, (), (name, title, description, command, options, fields))

inline constexpr std::size_t kMostUploads = 10'000;
inline constexpr std::int64_t kLargestUpload = 4 * kGiB;  // Of all of a draft's files.

struct Upload {
  std::string path;
  std::vector<Digest> parts;  // From /v1/blobs, in order.
  bool executable = false;
};
BOOST_DESCRIBE_STRUCT(Upload, (), (path, parts, executable))

// What `sheaf submit` would be given in a folder that holds these files.
struct DraftRequest {
  std::vector<Upload> files;
  std::vector<std::string> words;
  std::string application;  // Then the words are only further options.
  std::vector<NamedValue> values;
};
BOOST_DESCRIBE_STRUCT(DraftRequest, (), (files, words, application, values))

struct DraftView {
  Submission submission;  // For /v1/jobs. Its terms and the cargo are for /v1/plan.
  Cargo cargo;
  std::vector<std::string> warnings;
};
BOOST_DESCRIBE_STRUCT(DraftView, (), (submission, cargo, warnings))

struct ResultFile {
  std::string path;
  std::int64_t size_bytes = 0;
};
BOOST_DESCRIBE_STRUCT(ResultFile, (), (path, size_bytes))

struct ResultList {
  std::vector<ResultFile> files;
  bool has_more = false;
};
BOOST_DESCRIBE_STRUCT(ResultList, (), (files, has_more))

struct DownloadRequest {
  std::string path;  // Empty for all the results, as a tar file.
};
BOOST_DESCRIBE_STRUCT(DownloadRequest, (), (path))

struct DownloadLink {
  std::string path;  // Good once, for a minute.
};
BOOST_DESCRIBE_STRUCT(DownloadLink, (), (path))

struct JobCount {
  std::int64_t count = 0;
};
BOOST_DESCRIBE_STRUCT(JobCount, (), (count))

}  // namespace sheaf
