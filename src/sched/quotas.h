// quotas.h: the policy's limits and licences, and how much of each is in use.
//
// There is a quota only where the policy sets a limit, so a site with none pays nothing for them.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "model/policy_views.h"
#include "sched/profile.h"
#include "sched/room.h"

namespace sheaf::sched {

using QuotaId = std::size_t;

struct Quota {
  std::string of;  // "user ana in queue short", or a licence's name.
  Measure measure = Measure::running;
  std::int64_t most = 0;
  std::int64_t used = 0;

  // "4 CPUs", "0.5 GPUs", "2 matlab licences"
  [[nodiscard]] std::string in_words(std::int64_t amount) const;
  // For a job that it holds back.
  [[nodiscard]] Reason reason() const;
};

struct Draw {
  QuotaId quota = 0;
  std::int64_t amount = 0;
};
using Draws = std::vector<Draw>;

// Of one attempt, over all its nodes.
struct Amount {
  std::int64_t cpus = 0;
  std::int64_t gpu_permille = 0;
  std::int64_t memory_mib = 0;

  void add(const Hold& hold);
};

// What an exclusive job, or one that asks for part of a GPU, takes depends on the node.
[[nodiscard]] inline bool amount_varies(const Request& request) {
  return request.exclusive || request.all_memory || request.gpu_permille < kWholeGpu;
}
// One whose amount varies may be given more.
[[nodiscard]] Amount least_amount(const Request& request);

// What so many CPUs come to by the request's time limit.
[[nodiscard]] Duration cpu_time_of(std::int64_t cpus, const Request& request);

class Quotas {
 public:
  // The policy must outlast this.
  explicit Quotas(const Policy& policy);

  // Those that bind the job, the user's own first.
  [[nodiscard]] std::vector<QuotaId> binding(const Profile& job);
  // What an attempt takes of those, and of licences.
  [[nodiscard]] Draws draws(const std::vector<QuotaId>& binding, const Request& request,
                            const Amount& amount);

  // A project's has no limit until it is given one. Its amounts are CPU milliseconds.
  [[nodiscard]] QuotaId of_project(const std::string& project);
  void set_most(QuotaId id, std::int64_t most) { quotas_[id].most = most; }

  void take(const Draws& draws);
  void give_back(const Draws& draws);
  void count_submitted(const std::vector<QuotaId>& binding, std::int64_t change);

  [[nodiscard]] const Quota& operator[](QuotaId id) const { return quotas_[id]; }
  [[nodiscard]] const std::vector<Quota>& all() const { return quotas_; }

 private:
  QuotaId quota(const std::string& of, Measure measure, std::int64_t most);
  void add(std::vector<QuotaId>& to, const std::string& of, const Caps& caps);

  const Policy* policy_;
  std::vector<Quota> quotas_;
  std::map<std::pair<std::string, Measure>, QuotaId> by_name_;
};

}  // namespace sheaf::sched
