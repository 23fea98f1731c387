#include "site/pages.h"

// The assembler finds the files on its include path, and ends each with a null.
#define SHEAF_EMBED(name, file)                                                                    \
  asm(".pushsection .rodata.pages, \"a\"\n" #name ": .incbin \"" file "\"\n.byte 0\n.popsection"); \
  extern "C" const char name  // NOLINT(bugprone-macro-parentheses): it is being declared.

SHEAF_EMBED(sheaf_page, "index.html")[];
SHEAF_EMBED(sheaf_script, "portal.js")[];
SHEAF_EMBED(sheaf_styles, "portal.css")[];
SHEAF_EMBED(sheaf_icon, "icon.svg")[];

namespace sheaf::site {

std::optional<net::Response> page_at(std::string_view path) {
  if (path == "/") return {{.body = sheaf_page, .type = "text/html; charset=utf-8"}};
  if (path == "/portal.js")
    return {{.body = sheaf_script, .type = "text/javascript; charset=utf-8"}};
  if (path == "/portal.css") return {{.body = sheaf_styles, .type = "text/css; charset=utf-8"}};
  if (path == "/icon.svg") return {{.body = sheaf_icon, .type = "image/svg+xml"}};
  return std::nullopt;
}

}  // namespace sheaf::site
