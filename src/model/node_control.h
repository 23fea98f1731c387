// node_control.h: what an administrator can do to a node, and one node in full.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <string>
#include <vector>

#include "model/views.h"

namespace sheaf {

enum class NodeAction : std::uint8_t { drain, resume, move, remove };
BOOST_DESCRIBE_ENUM(NodeAction, drain, resume, move, remove)

struct NodeOptions {
  std::string reason;  // For drain and remove.
  std::string pool;    // For move.
  bool force = false;  // For remove: although tasks run there.
};
BOOST_DESCRIBE_STRUCT(NodeOptions, (), (reason, pool, force))

struct NodeReceipt {
  std::string name;
  NodeAction action = NodeAction::drain;
  std::int64_t tasks = 0;  // That still run there, or that its removal has lost.
  std::vector<std::string> notes;
};
BOOST_DESCRIBE_STRUCT(NodeReceipt, (), (name, action, tasks, notes))

struct NodeDetail : NodeView {
  std::string owner;
  std::vector<TaskRef> tasks;
  std::vector<NamedValue> ad;  // Every attribute that an expression can refer to.
};
BOOST_DESCRIBE_STRUCT(NodeDetail, (NodeView), (owner, tasks, ad))

}  // namespace sheaf
