// disk.h: what a site's store holds, without SQLite, which would take most of a run's time.
#pragma once

#include <map>
#include <span>

#include "model/records.h"

namespace sheaf::faults {

struct Disk {
  void commit(std::span<const Change> changes);
  // As store::Store::load gives it.
  [[nodiscard]] Snapshot snapshot() const;

  Counters counters;
  std::map<JobId, StoredJob> jobs;
  std::map<JobId, Origin> origins;
  std::map<AttemptId, AttemptRecord> attempts;
  std::map<NodeId, NodeRecord> nodes;
  std::map<NodeId, PeerRecord> peers;
  std::map<JobId, VisitRecord> visits;
  std::map<ReservationId, ReservationRecord> reservations;
  std::map<SlotKey, SlotRecord> slots;
  std::map<std::pair<std::string, std::string>, UsageRecord> usage;
  std::vector<RunRecord> runs;
  std::multimap<AttemptId, UseRecord> uses;
};

}  // namespace sheaf::faults
