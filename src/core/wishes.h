// wishes.h: checks which sites a job names against those that this one knows.
#pragma once

#include "core/site_state.h"

namespace sheaf::core {

// With each organisation's sites in its place, in order, and each once.
[[nodiscard]] std::vector<std::string> spelled_out(const Policy& policy,
                                                   const std::vector<std::string>& names);

// Also notes whether the job may run here. A site that is not known is refused where the job needs
// it, and otherwise only warned of.
[[nodiscard]] Result<SiteWishes> checked_wishes(const SiteState& state, const Request& request,
                                                std::vector<Error>& warnings);

[[nodiscard]] Result<void> check_pinning(const Policy& policy, const Actor& actor,
                                         const std::vector<std::string>& only);

// Whether some peer, up or not, may have or lead to nodes for a job that has come by this route.
[[nodiscard]] bool has_peer_for(const SiteState& state, const Terms& terms,
                                const std::vector<std::string>& route);
// The same for a job of this site's, if it can travel.
[[nodiscard]] bool might_run_elsewhere(const SiteState& state, const Terms& terms);

// Whether a node here or at a peer has a score for it, or might have.
[[nodiscard]] bool is_scored(const SiteState& state, const Benchmark& benchmark);

}  // namespace sheaf::core
