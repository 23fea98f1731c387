#include "site/openapi.h"

#include "base/text.h"
#include "formats/values.h"
#include "site/route_manual.h"

namespace sheaf::site {
namespace {

struct Refusal {
  Error error;
};
BOOST_DESCRIBE_STRUCT(Refusal, (), (error))

json::object content_of(std::string_view type, json::object schema) {
  json::object content;
  content[type].emplace_object()["schema"] = std::move(schema);
  return content;
}

json::object answer_of(std::string_view description, const Body& body, json::object& known) {
  json::object answer{{"description", description}};
  if (!body.type.empty()) answer["content"] = content_of(body.type, body.schema(known));
  return answer;
}

json::array parameters_of(const Route& route, const RouteManual& manual) {
  json::array all;
  const auto add = [&](const ParameterManual& it, bool in_path) {
    json::object parameter{{"name", cut(it.key, '/').first},
                           {"in", in_path ? "path" : "query"},
                           {"required", in_path},
                           {"schema", json::object{{"type", it.type}}}};
    if (!it.meaning.empty()) parameter["description"] = it.meaning;
    all.push_back(std::move(parameter));
  };
  for (const std::string_view part : split(route.path, '/')) {
    if (part.starts_with('{')) add({part.substr(1, part.find('}') - 1), "string"}, true);
  }
  for (const std::string_view key : words_in(manual.parameters)) add(parameter_called(key), false);
  return all;
}

std::string summary_of(const Route& route, const RouteManual& manual) {
  if (!manual.route.ends_with('*')) return std::string(manual.summary);
  const std::string_view verb = split(route.path, '/').back();
  return fmt::format("{}{} {}", upper(verb.substr(0, 1)), verb.substr(1), manual.summary);
}

json::object operation_of(const Route& route, json::object& known) {
  const RouteManual manual = manual_of(route.method, route.path);
  json::object operation;
  if (!manual.summary.empty()) operation["summary"] = summary_of(route, manual);
  json::array& roles = operation["x-roles"].emplace_array();
  for (const Role role : route.roles) roles.emplace_back(name_of(role));
  if (route.roles.front() >= Role::stranger) operation["security"].emplace_array();
  operation["parameters"] = parameters_of(route, manual);
  if (!manual.takes.type.empty())
    operation["requestBody"].emplace_object()["content"] =
        content_of(manual.takes.type, manual.takes.schema(known));
  json::object answers;
  if (manual.gives.type.empty()) {
    answers["101"] = answer_of("The connection is upgraded to sheaf-link.", {}, known);
  } else {
    answers["200"] = answer_of("Done.", manual.gives, known);
  }
  answers["default"] = answer_of("Refused.", kJson<Refusal>, known);
  operation["responses"] = std::move(answers);
  return operation;
}

}  // namespace

std::string openapi_of(std::span<const Route> routes) {
  json::object document = json::parse(R"({
    "openapi": "3.1.0",
    "info": {"title": "Sheaf", "description": "On the site's socket the kernel says who is calling, and no scheme is needed."},
    "security": [{}, {"certificate": []}, {"session": []}],
    "components": {"securitySchemes": {"certificate": {"type": "mutualTLS"}, "session": {"type": "http", "scheme": "bearer"}}}})")
                              .as_object();
  document["info"].as_object()["version"] = SHEAF_VERSION;
  json::object known;
  json::object paths;
  for (const Route& route : routes) {
    json::value& path = paths[route.path];
    (path.is_object() ? path.as_object() : path.emplace_object())[lower(route.method)] =
        operation_of(route, known);
  }
  document["paths"] = std::move(paths);
  document["components"].as_object()["schemas"] = std::move(known);
  return json::serialize(document);
}

}  // namespace sheaf::site
