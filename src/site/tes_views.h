// tes_views.h: jobs as TES shows tasks. Runs on any thread that has a Reader.
#pragma once

#include <string>

#include "model/tes.h"
#include "store/reader.h"

namespace sheaf::site {

enum class TesView : std::uint8_t { minimal, basic, full };
BOOST_DESCRIBE_ENUM(TesView, minimal, basic, full)

struct TesFilter {
  std::string name_prefix;
  std::string state;  // Empty for any.
  tes::Texts tags;    // An empty value matches any.
  JobId before{};
  std::int64_t page_size = 0;
};

// A user sees only the tasks that are their own.
[[nodiscard]] Result<tes::Task> tes_task(store::Reader& reader, const User& user,
                                         const std::string& id, TesView view);
[[nodiscard]] tes::Page tes_page(store::Reader& reader, const User& user, const TesFilter& filter,
                                 TesView view);

}  // namespace sheaf::site
