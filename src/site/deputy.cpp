#include "site/deputy.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/accounts.h"
#include "base/json_codec.h"
#include "base/process.h"
#include "base/socket_pair.h"
#include "files/beneath.h"
#include "files/transfer.h"
#include "files/wire.h"

namespace sheaf::site {
namespace {

constexpr std::chrono::minutes kDeliveryPatience{10};
constexpr Seconds kLogPatience{20};
constexpr Seconds kSpoolPatience{60};
// That one errand may run, to find out how to submit.
constexpr int kMostCommands = 4;
constexpr std::int64_t kLongestMessage = 64 * kMiB;

// The first is the user; each later one has one of the others.
struct Order {
  std::optional<User> user;
  std::optional<Destination> destination;
  std::optional<files::LogQuestion> log;
  std::optional<engines::Errand> errand;
};
BOOST_DESCRIBE_STRUCT(Order, (), (user, destination, log, errand))

// A delivery is answered twice: with whether the directory is there, and after the transfer. An
// errand is answered with `found` before each of its transfers.
struct Answer {
  std::optional<Error> error;
  bool found = false;
  LogSlice slice;
  engines::Reply reply;
};
BOOST_DESCRIBE_STRUCT(Answer, (), (error, found, slice, reply))

// Each message has its length in front, so that reading it takes nothing of a transfer behind it.
template <class Message>
Result<void> say(net::Channel& channel, const Message& message) {
  const std::string json = to_json(message);
  std::string length;
  files::append_number(length, std::ssize(json));
  return channel.write_all(length + json);
}

Result<std::string> read_bytes(net::Channel& channel, std::size_t count) {
  std::string bytes(count, '\0');
  for (std::size_t at = 0; at < count;) {
    at += SHEAF_TRY(channel.read_some(std::span(bytes).subspan(at)));
  }
  return bytes;
}

template <class Message>
Result<Message> hear(net::Channel& channel) {
  const std::string head = SHEAF_TRY(read_bytes(channel, files::kNumberBytes));
  std::string_view rest = head;
  const std::int64_t length = files::take_number(rest);
  if (length < 0 || length > kLongestMessage) return files::out_of_step();
  return read_bytes(channel, static_cast<std::size_t>(length)).and_then(from_json<Message>);
}

// The user's client must not take a lost deputy for a lost site.
Error as_ours(Error error) {
  if (error.code != ErrorCode::unreachable) return error;
  return {ErrorCode::system, "the process that opens them was killed, or its file system hangs"};
}

Result<Answer> answer_from(net::Channel& channel) {
  Answer answer = SHEAF_TRY(hear<Answer>(channel).map_error(as_ours));
  if (answer.error) return fail(*std::move(answer.error));
  return answer;
}

Result<void> become(const User& user) {
  if (geteuid() == user.uid) return {};
  const std::vector<gid_t> groups = groups_of(user.uid, user.gid);
  if (setgroups(groups.size(), groups.data()) != 0 || setgid(user.gid) != 0 ||
      setuid(user.uid) != 0) {
    return os_error("the site cannot act as " + user.name);
  }
  return {};
}

Fd open_destination(const Destination& destination) {
  const std::filesystem::path path = destination.directory;
  Fd folder = open_file(destination.is_new ? path.parent_path() : path, O_PATH | O_DIRECTORY)
                  .value_or(Fd());
  struct stat status{};
  const bool is_it = fstat(folder.get(), &status) == 0 &&
                     destination.inode.value_or(status.st_ino) == status.st_ino;
  if (!is_it || !destination.is_new) return is_it ? std::move(folder) : Fd();
  mkdirat(folder.get(), path.filename().c_str(), 0777);
  return files::open_folder(folder.get(), path.filename().native()).value_or(Fd());
}

Result<engines::Reply> run_errand(net::Channel& channel, const engines::Errand& errand) {
  // Whoever pulls a tree leaves the sender's last frame unread, but this channel is used again.
  bool has_pulled = false;
  const auto catch_up = [&]() -> Result<void> {
    std::string last;
    if (std::exchange(has_pulled, false)) SHEAF_TRY(files::Wire(channel).read(last));
    return {};
  };
  const auto dial = [&]() -> Result<net::Channel> {
    SHEAF_TRY(catch_up());
    SHEAF_TRY(say(channel, Answer{.found = true}));
    has_pulled = std::holds_alternative<engines::Prepare>(errand);
    return net::Channel(Fd(fcntl(channel.descriptor(), F_DUPFD_CLOEXEC, 0)));
  };
  umask(077);
  engines::Reply reply = SHEAF_TRY(engines::carry_out(errand, dial));
  SHEAF_TRY(catch_up());
  return reply;
}

Result<Answer> obey(net::Channel& channel, const Order& order) {
  if (order.user) SHEAF_TRY(become(*order.user));
  if (order.log) return Answer{.slice = SHEAF_TRY(files::read_log(*order.log))};
  if (order.errand) return Answer{.reply = SHEAF_TRY(run_errand(channel, *order.errand))};
  if (!order.destination) return Answer{};
  umask(order.destination->umask);
  const Fd folder = open_destination(*order.destination);
  if (!folder) return Answer{};
  SHEAF_TRY(say(channel, Answer{.found = true}));
  const std::vector<std::string>& secret = order.destination->private_files;
  files::Pulled count;
  SHEAF_TRY(files::pull_into(channel, folder.get(),
                             {.durable = true, .private_files = {secret.begin(), secret.end()}},
                             count));
  return Answer{.found = true};
}

}  // namespace

Result<Deputy> Deputy::start(const User& user, bool sudo) {
  auto [ours, theirs] = SHEAF_TRY(socket_pair("cannot start a deputy"));
  // Through /proc, which still has the program after an upgrade has replaced its file.
  Spawn what{{"/proc/self/exe", "deputy"}, {theirs.get(), -1, -1}};
  const bool by_sudo = sudo && geteuid() != 0 && user.uid != geteuid();
  if (by_sudo) {
    what.command = {"sudo",  "-n", "-u", fmt::format("#{}", user.uid), sibling_program("sheafd"),
                    "deputy"};
  } else if (user.uid != geteuid()) {
    const Login login = login_of(user.uid);
    std::vector<std::string> variables = engines::engine_variables(own_environment());
    variables.insert(variables.end(),
                     {"HOME=" + login.home, "USER=" + login.name, "LOGNAME=" + login.name});
    what.environment = std::move(variables);
  }
  const pid_t pid = SHEAF_TRY(spawn(what));
  theirs = Fd();  // Or its death would not end the stream.
  net::Channel channel(std::move(ours), pid);
  const Result<Answer> greeting =
      say(channel, Order{.user = user}).map_error(as_ours).and_then([&] {
        return answer_from(channel);
      });
  if (!greeting && by_sudo) {
    return fail(ErrorCode::forbidden, "sudo does not let the site act as " + user.name);
  }
  SHEAF_TRY(greeting);
  return Deputy(std::move(channel));
}

Result<bool> Deputy::deliver(files::Parcel parcel, const Destination& destination) {
  channel_.patience = kDeliveryPatience;
  SHEAF_TRY(say(channel_, Order{.destination = destination}).map_error(as_ours));
  if (!SHEAF_TRY(answer_from(channel_)).found) return false;
  SHEAF_TRY(files::serve(channel_, std::move(parcel)).map_error(as_ours));
  SHEAF_TRY(answer_from(channel_));
  return true;
}

Result<LogSlice> Deputy::read_log(const files::LogQuestion& question) {
  channel_.patience = kLogPatience;
  SHEAF_TRY(say(channel_, Order{.log = question}).map_error(as_ours));
  return SHEAF_TRY(answer_from(channel_)).slice;
}

Result<engines::Reply> Deputy::run(const engines::Errand& errand, const Transfer& transfer) {
  const auto* command = std::get_if<engines::Command>(&errand);
  channel_.patience =
      kSpoolPatience + (command != nullptr ? kMostCommands * command->timeout : Seconds{});
  // All of a job's results are read before it answers.
  if (std::holds_alternative<engines::Follow>(errand)) channel_.patience = kDeliveryPatience;
  SHEAF_TRY(say(channel_, Order{.errand = errand}).map_error(as_ours));
  while (true) {
    Answer answer = SHEAF_TRY(answer_from(channel_));
    if (!answer.found) return std::move(answer.reply);
    SHEAF_TRY(transfer ? transfer(channel_) : files::out_of_step());
  }
}

Result<void> run_deputy() {
  prctl(PR_SET_NAME, "sheaf-deputy");
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::ignore = std::signal(signal, SIG_IGN);
  net::Channel channel{Fd(STDIN_FILENO)};
  channel.patience.reset();
  while (const Result<Order> order = hear<Order>(channel)) {
    const Result<Answer> answer = obey(channel, *order);
    SHEAF_TRY(say(channel, answer ? *answer : Answer{.error = answer.error()}));
    if (!answer) break;
  }
  return {};
}

}  // namespace sheaf::site
