// campus.h: a site under examples/campus/campus.toml, with a few small nodes in each pool.
#pragma once

#include "core/rig.h"

namespace sheaf::core {

class Campus : public Scenario {
 protected:
  // On Monday 1 February 2027, at noon in Berlin, with no node.
  Campus();

  // Each has 4 CPUs and 16 GiB unless `spec` says otherwise, and is called POOL1, POOL2 and so on.
  void add_nodes(const std::string& pool, int count = 1, NodeSpec spec = {});
  // Gives the new id, or the refusal.
  std::string ask(const std::string& user, Terms terms, std::vector<std::string> groups = {});
  // Lets time pass, with a scheduling pass whenever the core asks for one.
  void wait_until(const std::string& time);
  void pass(Duration time);
  // The node obeys the order to stop.
  void stop(const std::string& ref) { end(ref, Reason::cancelled); }

  [[nodiscard]] std::string nodes_of(const std::string& ref) const;
  [[nodiscard]] Terms terms_of(const std::string& job);
  [[nodiscard]] double cpu_hours_of(const std::string& name) const;

 private:
  std::uint32_t last_node_ = raw(kNode);
  std::map<std::string, int> pool_sizes_;
  std::map<std::string, std::uint32_t> uids_;
};

[[nodiscard]] Terms job_of(int cpus, std::optional<Seconds> time = 1h, std::string queue = {});
[[nodiscard]] Terms tasks_of(TaskIndex count, Terms terms = job_of(1));

}  // namespace sheaf::core
