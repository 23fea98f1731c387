#include "files/bundle.h"

#include <set>

#include "base/json.h"
#include "base/sha256.h"
#include "base/text.h"
#include "files/check.h"

namespace sheaf::files {
namespace {

constexpr std::string_view kFormat = "sheaf sealed job 1";

std::vector<const Entry*> different_files(const Tree& tree) {
  std::set<std::string_view> seen;
  std::vector<const Entry*> files;
  for (const Entry& entry : tree.entries) {
    if (entry.kind == EntryKind::file && seen.insert(entry.sha256).second) files.push_back(&entry);
  }
  return files;
}

std::string_view take(std::string_view& bytes, std::size_t length, std::size_t then_skip = 0) {
  const std::string_view front = bytes.substr(0, length);
  bytes.remove_prefix(std::min(bytes.size(), front.size() + then_skip));
  return front;
}

std::string_view take_line(std::string_view& bytes) { return take(bytes, bytes.find('\n'), 1); }

}  // namespace

Result<std::string> bundle(const Submission& submission, const Parcel& inputs) {
  std::string bytes =
      std::string(kFormat) + "\n" + to_json(submission) + "\n" + to_json(inputs.tree) + "\n";
  const std::vector<const Entry*> files = different_files(inputs.tree);
  std::int64_t size = std::ssize(bytes);
  for (const Entry* file : files) size += file->size_bytes;
  if (size > kLargestBundle) {
    return invalid("the job is " + bytes_in_words(size) + ", and a sealed one can be " +
                       bytes_in_words(kLargestBundle),
                   "give it fewer or smaller inputs");
  }
  bytes.reserve(static_cast<std::size_t>(size));
  for (const Entry* file : files) {
    const Fd opened = SHEAF_TRY(inputs.open(*file));
    const std::string content = SHEAF_TRY(read_all(opened.get(), file->path, kLargestBundle));
    if (sha256_hex(content) != file->sha256)
      return invalid(in_quotes(file->path) + " changed while it was being sealed",
                     "try again when nothing is writing to it");
    bytes += content;
  }
  return bytes;
}

Result<Submission> unbundle(std::string_view bytes, const Blobs& blobs,
                            const std::function<Result<void>(std::int64_t)>& admit) {
  if (take_line(bytes) != kFormat)
    return invalid("it was sealed in a format that this version of Sheaf does not read",
                   "use the same version of Sheaf at both sites");
  Submission submission = SHEAF_TRY(from_json<Submission>(take_line(bytes)));
  const std::string_view manifest = take_line(bytes);
  const Tree tree = SHEAF_TRY(parse_tree(manifest));
  if (!submission.program.luggage) return invalid("it is not a portable job");
  SHEAF_TRY(admit(std::ssize(manifest) + std::ssize(bytes)));
  for (const Entry* file : different_files(tree)) {
    if (SHEAF_TRY(blobs.put(take(bytes, static_cast<std::size_t>(file->size_bytes)))) !=
        file->sha256) {
      return invalid(in_quotes(file->path) + " is not what the job says it is");
    }
  }
  submission.program.luggage->inputs = SHEAF_TRY(blobs.put(manifest));
  return submission;
}

}  // namespace sheaf::files
