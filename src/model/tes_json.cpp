// The JSON of TES.

#include <algorithm>

#include "base/json_codec.h"
#include "model/tes.h"

namespace sheaf::tes {
namespace {

namespace json = boost::json;

// Users choose the keys in these, and an empty value counts.
bool is_map(std::string_view key) {
  return key == "env" || key == "tags" || key == "backend_parameters";
}

bool is_empty(const json::value& value) {
  return value.is_null() || (value.is_string() && value.get_string().empty()) ||
         (value.is_array() && value.get_array().empty()) ||
         (value.is_object() && value.get_object().empty());
}

void drop_empty(json::value& value) {
  if (json::array* items = value.if_array()) std::ranges::for_each(*items, drop_empty);
  if (!value.is_object()) return;
  const bool is_log = value.get_object().contains("system_logs");
  json::object kept;
  for (auto& entry : value.get_object()) {
    const std::string_view key = entry.key();
    if (!is_map(key)) drop_empty(entry.value());
    if (key == "size_bytes" && entry.value().is_number())
      entry.value() = json::serialize(entry.value());
    const bool is_required = entry.value().is_array() &&
                             (key == "tasks" || (is_log && (key == "logs" || key == "outputs")));
    if (is_required || !is_empty(entry.value())) kept.emplace(key, std::move(entry.value()));
  }
  value = std::move(kept);
}

void strip_task(json::value& task) {
  if (!task.is_object()) return;
  json::object kept;
  for (const char* key : {"id", "name", "state"}) kept[key] = task.get_object()[key];
  task = std::move(kept);
}

}  // namespace

template <class Document>
std::string text_of(const Document& document) {
  json::value tree;
  codec::encode(document, tree);
  drop_empty(tree);
  return as_utf8(json::serialize(tree));
}

template <class Document>
Result<Document> read(std::string_view text) {
  json::error_code error;
  json::value tree = json::parse(text, error);
  if (error) return invalid("malformed JSON: " + error.message());
  drop_empty(tree);
  return from_json<Document>(json::serialize(tree));
}

template <class Document>
Result<Document> read_foreign(std::string_view text) {
  Result<Document> whole = read<Document>(text);
  if (whole) return whole;
  json::error_code error;
  json::value tree = json::parse(text, error);
  if (!tree.is_object()) return whole;
  if constexpr (std::is_same_v<Document, Task>) {
    strip_task(tree);
  } else if (json::array* tasks = tree.get_object()["tasks"].if_array()) {
    std::ranges::for_each(*tasks, strip_task);
  }
  Result<Document> bare = read<Document>(json::serialize(tree));
  if constexpr (std::is_same_v<Document, Task>) {
    if (bare) bare->logs = {{.system_logs = {"its log makes no sense: " + whole.error().message}}};
  }
  return bare;
}

template Result<Task> read_foreign(std::string_view);
template Result<Page> read_foreign(std::string_view);
template std::string text_of(const Task&);
template std::string text_of(const Page&);
template std::string text_of(const Log&);
template Result<Task> read(std::string_view);
template Result<Page> read(std::string_view);
template Result<Log> read(std::string_view);

}  // namespace sheaf::tes
