// The configuration of a site, its policy and its node.

#include "base/json.h"
#include "formats/config.h"
#include "formats/forms.h"
#include "fuzz.h"

namespace sheaf {

void fuzz(std::string_view input) {
  confine();
  const Result<Settings> settings = parse_config(input, "site.toml");
  if (!accepted(settings)) return;
  // The daemons get their settings as JSON.
  certain(from_json<SiteSettings>(to_json(settings->site)));
  certain(from_json<Policy>(to_json(settings->policy)));
  for (const Form& form : settings->site.applications) accepted(words_for(form, {}));
}

}  // namespace sheaf
