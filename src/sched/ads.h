// ads.h: jobs and nodes as expressions see them, under HTCondor's names where it has them.
//
// What the site vouches for, such as a node's pool or a job's owner, wins over a custom attribute
// of the same name. An expression that cannot be read is `error`, and so matches nothing.
#pragma once

#include <string_view>
#include <vector>

#include "classad/ad.h"
#include "model/records.h"
#include "sched/profile.h"

namespace sheaf::sched {

// Each is in an ad only if its side has one.
inline constexpr std::string_view kRequirements = "Requirements";
inline constexpr std::string_view kRank = "Rank";

// Of a Request or a NodeSpec.
[[nodiscard]] bool has_expressions(const auto& side) {
  return !side.requirements.empty() || !side.rank.empty();
}

[[nodiscard]] classad::Expr expression_of(std::string_view text);

[[nodiscard]] classad::Ad job_ad(const Profile& job);
[[nodiscard]] classad::Ad node_ad(const NodeRecord& node, const Readings& readings);

void set_readings(classad::Ad& node, const Readings& readings);
// Whether set_readings() sets it. The name is in lower case.
[[nodiscard]] bool is_reading(std::string_view name);

// The parts of its requirements that must all be true. None if it has no requirements.
[[nodiscard]] std::vector<classad::Expr> clauses_of(const classad::Ad& ad);

// Both give the view of `my`. A rank that is no number counts as zero.
[[nodiscard]] bool accepts(const classad::Ad& my, const classad::Ad& target, Instant now);
[[nodiscard]] double rank_of(const classad::Ad& my, const classad::Ad& target, Instant now);

}  // namespace sheaf::sched
