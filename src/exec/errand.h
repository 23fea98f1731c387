// errand.h: what a keeper and its porter say to each other, as one JSON object a line.
//
// The keeper is static and has no TLS, so a portable attempt's files are moved by `sheafd porter`,
// whose standard input is a socket. It gets one Errand at a time. While it works it may ask for
// steps to be run, each of which is answered with an Outcome, and it finishes with Ready or Done.
//
// A porter remembers nothing, and may be killed at any moment: another one starts the errand again.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "exec/protocol.h"

namespace sheaf::keeper {

// In the keeper's folder. A porter on a further node leaves there the Tree that it has sent, and
// the first node's finds those of all the others, one on each line, to bring back with its own.
inline constexpr std::string_view kFurtherResults = "/further-results";

enum class Purpose : std::uint8_t {
  bring_in,
  bring_back,
  bring_logs,  // Like bring_back, for an attempt that has no results or no time for them.
  peek,        // Sends what a running attempt has so far. Only the agent asks for this.
  save,        // Sends a checkpoint, of an attempt that carries on once it is Packed.
};
BOOST_DESCRIBE_ENUM(Purpose, bring_in, bring_back, bring_logs, peek, save)

struct Errand {
  Purpose purpose = Purpose::bring_in;
  std::string folder;  // The keeper's.
  std::optional<Account> account;
  std::string posting;
  Start start;      // For a peek, only the attempt's id.
  Outcome outcome;  // Of what is to be brought back.
  bool began = false;
};
BOOST_DESCRIBE_STRUCT(Errand, (), (purpose, folder, account, posting, start, outcome, began))

// One process tree, under the attempt's limits.
struct Step {
  static constexpr std::string_view kType = "step";
  Invocation invocation;
  Sandbox sandbox;
};
BOOST_DESCRIBE_STRUCT(Step, (), (invocation, sandbox))

// The job's directory is filled, and this is its program.
struct Ready {
  static constexpr std::string_view kType = "ready";
  Step program;
};
BOOST_DESCRIBE_STRUCT(Ready, (), (program))

// To bring_in, this says why the program cannot start.
struct Done {
  static constexpr std::string_view kType = "done";
  Outcome outcome;
};
BOOST_DESCRIBE_STRUCT(Done, (), (outcome))

// A checkpoint's files have been copied, and may change again.
struct Packed {
  static constexpr std::string_view kType = "packed";
};
BOOST_DESCRIBE_STRUCT(Packed, (), ())

using PorterReport = std::variant<Step, Ready, Done, Packed>;

}  // namespace sheaf::keeper
