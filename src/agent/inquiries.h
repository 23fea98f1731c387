// inquiries.h: answers the site's questions about a portable attempt's files, off the loop.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "model/link.h"
#include "net/link.h"

namespace sheaf::agent {

class Inquiries {
 public:
  Inquiries(net::Loop& loop, std::function<void(const link::ToSite&)> answer);
  Inquiries(const Inquiries&) = delete;
  Inquiries& operator=(const Inquiries&) = delete;
  ~Inquiries();

  // `folder` is that of the attempt's keeper.
  void read_log(const std::string& folder, const link::AskLog& ask);
  // This may take minutes, so a porter of its own does it.
  void send_results(const std::string& folder, const link::AskResults& ask);

 private:
  struct Peek {
    pid_t porter = 0;
    std::unique_ptr<net::Link> link;
    std::vector<std::uint64_t> questions;  // Those that come while it is at work share its answer.
  };

  [[nodiscard]] Result<void> start_peek(const std::string& folder, const link::AskResults& ask);
  void finish_peek(AttemptId attempt, std::string_view report);

  net::Loop& loop_;
  std::function<void(const link::ToSite&)> answer_;
  std::map<AttemptId, Peek> peeks_;
  net::Worker worker_;
};

}  // namespace sheaf::agent
