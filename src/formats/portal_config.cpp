#include "formats/portal_config.h"

#include <algorithm>
#include <cmath>

#include "formats/destinations.h"
#include "formats/forms.h"
#include "formats/policy_keys.h"

namespace sheaf {
namespace {

using namespace keys;

Result<std::string> origin_in(const toml::node& value) {
  std::string url = lower(SHEAF_TRY(text_in(value)));
  SHEAF_TRY(check_plain_url(url));
  if (url.ends_with('/')) url.pop_back();
  if (std::ranges::count(url, '/') == 2) return url;
  return invalid("the portal needs a host of its own, and cannot be under a path");
}

// As a person would type it into the form.
Result<std::string> form_value_in(const toml::node& value) {
  if (const auto* real = value.as_floating_point()) return fmt::format("{}", real->get());
  return value.is_string() ? text_in(value) : literal_in(value);
}

Result<Names> form_values_in(const toml::node& value) {
  const toml::array* items = value.as_array();
  if (items == nullptr) return invalid(R"(expected a list, such as ["a", "b"])");
  Names all;
  for (const toml::node& item : *items) all.push_back(SHEAF_TRY(form_value_in(item)));
  return all;
}

Result<double> bound_in(const toml::node& value) {
  if (const auto number = value.value<double>(); number && std::isfinite(*number)) return *number;
  return invalid("expected a number");
}

Result<void> read_field(const toml::node& table, const Place& place,
                        std::vector<FormField>& fields) {
  FormField field;
  SHEAF_TRY(read_table(table, place,
                       {key("application.field.name", field.name, name_in),
                        key("application.field.label", field.label, text_in),
                        key("application.field.help", field.help, text_in),
                        key("application.field.kind", field.kind,
                            one_of<FieldKind>(R"("text", "number", "choice", "flag" or "file")")),
                        key("application.field.default", field.initial, form_value_in),
                        key("application.field.required", field.required, flag_in),
                        key("application.field.choices", field.choices, form_values_in),
                        key("application.field.min", field.min, bound_in),
                        key("application.field.max", field.max, bound_in),
                        key("application.field.word", field.word, text_in)}));
  if (field.label.empty()) field.label = field.name;
  if (!field.choices.empty() && field.kind == FieldKind::text) field.kind = FieldKind::choice;
  if (field.choices.empty() == (field.kind == FieldKind::choice))
    return place.refuse("a choice, and only a choice, has `choices`");
  if (field.word.empty() == (field.kind == FieldKind::flag))
    return place.refuse("a flag, and only a flag, has a `word`");
  if ((field.min || field.max) && field.kind != FieldKind::number)
    return place.refuse("only a number has a `min` or a `max`");
  if (!field.initial.empty())
    SHEAF_TRY(word_for(field, field.initial).map_error(std::bind_front(&Place::blame, &place)));
  return add_named(fields, std::move(field), place);
}

}  // namespace

Result<void> read_portal(const toml::node& table, const Place& place, PortalSettings& portal) {
  SHEAF_TRY(
      read_table(table, place,
                 {key("portal.enabled", portal.enabled, flag_in),
                  key("portal.listen", portal.listen, address_in),
                  key("portal.certificate", portal.certificate, path_in),
                  key("portal.key", portal.key, path_in), key("portal.url", portal.url, origin_in),
                  key("portal.passwords", portal.passwords, flag_in),
                  key("portal.pam_service", portal.pam_service, text_in),
                  key("portal.public_metrics", portal.public_metrics, flag_in),
                  key("portal.session", portal.session, period_in)}));
  if (portal.key.empty()) portal.key = portal.certificate;
  if (portal.certificate.empty() && !portal.key.empty())
    return place.refuse("its key needs a `certificate`");
  if (portal.listen.empty() && (portal.passwords || portal.public_metrics || !portal.url.empty() ||
                                !portal.certificate.empty()))
    return place.refuse("it needs `listen`");
  if (!portal.listen.empty() && portal.certificate.empty() && !names_loopback(portal.listen)) {
    return place.refuse("it needs a `certificate` and a `key` to listen beyond 127.0.0.1");
  }
  return {};
}

Result<void> read_form(const toml::node& table, const Place& place, std::vector<Form>& forms) {
  Form form;
  SHEAF_TRY(read_table(
      table, place,
      {key("application.name", form.name, name_in), key("application.title", form.title, text_in),
       key("application.description", form.description, text_in),
       key("application.command", form.command, form_values_in),
       key("application.options", form.options, form_values_in),
       tables("application.field",
              [&](auto& value, auto& at) { return read_field(value, at, form.fields); })}));
  if (form.command.empty()) return place.refuse("it needs a `command`");
  if (form.title.empty()) form.title = form.name;
  const std::string words = join(form.command, " ") + join(form.options, " ");
  for (const FormField& field : form.fields) {
    if (field.kind != FieldKind::file && words.find("{" + field.name + "}") == std::string::npos) {
      return place.refuse(fmt::format("no word of its command or options has {{{}}}", field.name));
    }
  }
  return add_named(forms, std::move(form), place);
}

}  // namespace sheaf
