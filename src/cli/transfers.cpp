#include "cli/transfers.h"

#include <fcntl.h>

#include <filesystem>
#include <thread>

#include "base/text.h"
#include "cli/progress.h"
#include "cli/wait.h"
#include "files/pack.h"
#include "files/transfer.h"

namespace sheaf::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Duration kLongestPause{1000};

// `talk` takes the channel and a Progress.
template <class Talk>
auto persist(Client& client, const net::Request& request, std::string title, Talk talk) {
  TransferBar bar(std::move(title));
  const files::Progress show = bar.progress();
  std::int64_t furthest = 0;
  auto deadline = Clock::now() + kRestartAllowance;
  const files::Progress progress = [&](std::int64_t done, std::int64_t total) {
    if (done > furthest) deadline = Clock::now() + kRestartAllowance;
    furthest = std::max(furthest, done);
    return show ? show(done, total) : Result<void>();
  };
  for (Duration pause{10};; pause = std::min(2 * pause, kLongestPause)) {
    auto result = client.open_stream(request).and_then(
        [&](net::Channel channel) { return talk(channel, progress); });
    const bool lost = !result && result.error().code == ErrorCode::unreachable;
    if (!lost || Clock::now() >= deadline) return result;
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace

Result<files::Parcel> read_inputs(const std::vector<LocalInput>& inputs) {
  TransferBar bar("Reading ");
  return files::pack(inputs, bar.progress());
}

Result<void> check_inputs(const std::vector<LocalInput>& inputs) {
  files::Packer packer;
  for (const LocalInput& input : inputs) SHEAF_TRY(packer.add(input));
  return {};
}

Result<Digest> send_inputs(Client& client, const files::Parcel& parcel) {
  return persist(client, {.method = "POST", .path = "/v1/files"}, "Sending ",
                 [&](net::Channel& channel, const files::Progress& progress) {
                   return files::push(channel, parcel, progress);
                 });
}

Result<Fetched> fetch_results(Client& client, const TaskRef& job, const std::string& directory) {
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (error) return os_error("cannot make the folder " + in_quotes(directory), error.value());
  const Fd folder = SHEAF_TRY(open_file(directory, O_PATH | O_DIRECTORY));
  files::Pulled count;
  SHEAF_TRY(persist(client, {.path = job_path(job, "results")}, "Fetching",
                    [&](net::Channel& channel, const files::Progress& progress) {
                      count.unchanged = -count.files;  // This pass finds them there.
                      return files::pull_into(channel, folder.get(), {.progress = progress}, count);
                    }));
  return Fetched{directory, count.files, count.bytes, count.unchanged};
}

}  // namespace sheaf::cli
