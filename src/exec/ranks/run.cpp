// `sheaf run` inside a job.
#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <thread>

#include "base/node_names.h"
#include "base/process.h"
#include "base/text.h"
#include "exec/keeper/causes.h"
#include "exec/ranks/callers.h"
#include "exec/ranks/own_layout.h"
#include "exec/ranks/tools.h"
#include "formats/options.h"

namespace sheaf::keeper {
namespace {

constexpr std::array kOptions{
    Option{"ntasks", 'n', "N", "ranks to start (default: all that there is room for)"},
    Option{"nodes", 'N', "N", "nodes to spread them over; without -n, one rank on each"},
    Option{"nodelist", 'w', "NODES", "use only these of the job's nodes"},
    Option{"label", 'l', "", "begin each line with its rank"},
    Option{"span", 0, "", "run it once, with the nodes of all the reservation's parts"},
    Option{"help", 'h', "", "print this help"}};

// Room for one rank.
struct Slot {
  int place = 0;
  int local = 0;
  int number = 0;  // Among all of the attempt's.
};

struct Wish {
  std::vector<Slot> slots;  // That it may have.
  std::size_t ranks = 0;
  std::size_t nodes = 0;  // 0 for any number.
};

Result<std::size_t> count_in(const ParsedWords& words, std::string_view option) {
  const auto text = words.last(option);
  const auto count = text ? parse_integer<std::size_t>(*text) : std::nullopt;
  if (!text || count > 0) return count.value_or(0);
  return fail(ErrorCode::usage,
              fmt::format("--{}: {} is not a number above 0", option, in_quotes(*text)));
}

Result<std::vector<int>> places_in(const ParsedWords& words, const Layout& layout) {
  std::vector<int> own = layout.places();
  const auto list = words.last("nodelist");
  if (!list) return own;
  std::vector<int> places;
  for (const std::string& name : SHEAF_TRY(parse_node_list(*list))) {
    const auto found = std::ranges::find(own, name, [&](int it) { return layout.roster[it].node; });
    if (found == own.end()) return invalid(in_quotes(name) + " is not one of this job's nodes");
    places.push_back(*found);
  }
  return places;
}

// With a number of nodes, the ranks are as even as those with the most free slots allow.
std::vector<Slot> pick(const std::vector<Slot>& free, const Wish& wish) {
  std::vector<Slot> picked = free;
  if (wish.nodes > 0) {
    std::map<int, int> room;
    for (const Slot& slot : free) ++room[slot.place];
    std::vector<std::pair<int, int>> nodes(room.begin(), room.end());
    std::ranges::stable_sort(nodes, std::greater(), &std::pair<int, int>::second);
    if (nodes.size() < wish.nodes) return {};
    for (std::size_t at = wish.nodes; at < nodes.size(); ++at)
      std::erase_if(picked, [&](const Slot& it) { return it.place == nodes[at].first; });
    std::map<int, int> seen;
    std::map<int, int> turn;
    for (const Slot& slot : picked) turn[slot.number] = seen[slot.place]++;
    std::ranges::stable_sort(picked, {}, [&](const Slot& it) { return turn[it.number]; });
  }
  if (picked.size() < wish.ranks) return {};
  picked.resize(wish.ranks);
  std::ranges::sort(picked, {}, &Slot::number);
  return picked;
}

Result<Wish> wish_in(const ParsedWords& words, const Layout& layout) {
  Wish wish{.ranks = SHEAF_TRY(count_in(words, "ntasks"))};
  wish.nodes = SHEAF_TRY(count_in(words, "nodes"));
  const std::vector<int> places = SHEAF_TRY(places_in(words, layout));
  int number = 0;
  for (const int place : layout.places()) {
    for (int local = 0; local < layout.roster[place].ranks; ++local, ++number) {
      if (std::ranges::count(places, place) > 0) wish.slots.push_back({place, local, number});
    }
  }
  if (wish.ranks == 0) wish.ranks = wish.nodes > 0 ? wish.nodes : wish.slots.size();
  if (wish.nodes > wish.ranks) return fail(ErrorCode::usage, "there are fewer ranks than nodes");
  if (!pick(wish.slots, wish).empty()) return wish;
  return invalid(fmt::format("that is more than the job has: room for {} on {}",
                             counted(std::ssize(wish.slots), "rank"),
                             counted(std::ssize(places), "node")));
}

// A byte of the file stands for each slot, and the one after them for the right to choose.
bool lock(const Fd& file, int command, short type, int byte) {
  flock range{.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
  return fcntl(file.get(), command, &range) == 0 && (command != F_GETLK || range.l_type == F_UNLCK);
}

// Commands in the background share the slots, and wait their turn. Locks go with the process.
std::vector<Slot> claim(const Fd& file, const Wish& wish) {
  constexpr int kTurn = std::numeric_limits<int>::max();
  lock(file, F_SETLKW, F_WRLCK, kTurn);
  for (;; std::this_thread::sleep_for(Duration(20))) {
    std::vector<Slot> free = wish.slots;
    std::erase_if(free,
                  [&](const Slot& it) { return file && !lock(file, F_GETLK, F_WRLCK, it.number); });
    std::vector<Slot> picked = pick(free, wish);
    if (picked.empty()) continue;
    for (const Slot& slot : picked) lock(file, F_SETLK, F_WRLCK, slot.number);
    lock(file, F_SETLK, F_UNLCK, kTurn);
    return picked;
  }
}

RemoteCall call_for(const std::vector<std::string>& command, int rank, int ranks,
                    const Slot& slot) {
  RemoteCall call{.arguments = command, .rank = rank, .slot = slot.local};
  for (const char* name : {"SHEAF_RANK", "SLURM_PROCID"})
    call.variables.push_back(fmt::format("{}={}", name, rank));
  for (const char* name : {"SHEAF_LOCAL_RANK", "SLURM_LOCALID"})
    call.variables.push_back(fmt::format("{}={}", name, slot.local));
  call.variables.push_back(fmt::format("SHEAF_RANKS={}", ranks));
  return call;
}

}  // namespace

Result<int> run_ranks(std::span<const std::string> given) {
  const ParsedWords words =
      SHEAF_TRY(parse_words(kOptions, given, Operands::end_options).map_error([](Error error) {
        error.hint = "inside a job it starts ranks, and takes -n, -N, -w, --label and --span";
        return error;
      }));
  if (words.has("help")) {
    fmt::print(
        "Usage: sheaf run [OPTIONS] -- COMMAND [ARGUMENTS]\n\nStarts ranks on this job's "
        "nodes.\n\n{}",
        options_help(kOptions));
    return 0;
  }
  if (words.operands.empty())
    return fail(ErrorCode::usage, "there is nothing to run", "put a command after --");
  if (words.has("span")) return span_parts(words.operands);

  const Layout layout = SHEAF_TRY(own_layout_with_keys());
  const Wish wish = SHEAF_TRY(wish_in(words, layout));
  // A rank has its slot already, and would wait for itself.
  const bool is_rank = !environment_variable("SHEAF_RANK").empty();
  const Fd locks = is_rank || layout.tmp.empty()
                       ? Fd()
                       : open_file(layout.tmp + "/.sheaf-slots", O_RDWR | O_CREAT).value_or(Fd());
  const std::vector<Slot> slots = claim(locks, wish);

  allow_open_files(std::ssize(slots) + 64);
  std::vector<Caller> callers;
  const int ranks = static_cast<int>(slots.size());
  for (int rank = 0; rank < ranks; ++rank) {
    const RemoteCall call = call_for(words.operands, rank, ranks, slots[rank]);
    callers.push_back({SHEAF_TRY(place_call(layout, slots[rank].place, call)),
                       words.has("label") ? fmt::format("{}: ", rank) : ""});
  }
  const std::optional<Ending> failure = attend(std::move(callers), {.passes_signals = true});
  if (!failure) return 0;
  const std::string& node = layout.roster.at(slots.at(failure->caller).place).node;
  if (!failure->status) return fail(ErrorCode::unreachable, "lost touch with node " + node);
  if (layout.roster.size() > 1 || ranks > 1) {
    fmt::print(stderr, "sheaf: {}\n",
               fall_of(static_cast<int>(failure->caller), node, *failure->status).message);
  }
  return exit_code_of(*failure->status);
}

}  // namespace sheaf::keeper
