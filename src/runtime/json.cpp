#include "runtime/json.hpp"

#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <ranges>

#include "core/base/find.hpp"
#include "core/base/text.hpp"

namespace lifeboat {

Result<json::value> parse_json(std::string_view text, json::storage_ptr storage) {
  json::parse_options options;
  options.max_depth = max_json_depth;
  json::error_code error;
  json::value value = json::parse(text, error, std::move(storage), options);
  if (error == json::error::too_deep) {
    return fail("JSON nested more than {} deep", max_json_depth);
  }
  if (error) {
    return fail("not JSON ({})", error.message());
  }
  return value;
}

std::string to_json(const json::value& value) { return json::serialize(value); }

std::vector<std::pair<std::string, std::string>> split_json_object(std::string_view text) {
  std::vector<std::pair<std::string, std::string>> fields;
  json::monotonic_resource memory(2 * text.size());
  const auto parsed = text.empty() ? Result<json::value>() : parse_json(text, &memory);
  if (!parsed || !parsed->is_object() || parsed->get_object().empty()) {
    return fields;
  }
  int depth = 1;
  bool is_quoted = false;
  for (std::size_t from = text.find('{') + 1, at = from; depth > 0; ++at) {
    const char c = text[at];
    if (is_quoted || c == '"') {
      is_quoted = is_quoted != (c == '"');
      at += c == '\\' ? 1 : 0;
      continue;
    }
    depth += static_cast<int>(c == '{' || c == '[') - static_cast<int>(c == '}' || c == ']');
    if (depth == 0 || (depth == 1 && (c == ':' || c == ','))) {
      const std::string_view piece = trim(text.substr(from, at - from));
      from = at + 1;
      if (c == ':') {
        fields.emplace_back(parse_json(piece)->get_string(), "");
      } else {
        fields.back().second = piece;
      }
    }
  }
  return fields;
}

json::object nested(std::initializer_list<std::string_view> keys, json::value value) {
  for (const std::string_view key : std::span(keys) | std::views::reverse) {
    json::object outer;
    outer[key] = std::move(value);
    value = std::move(outer);
  }
  return std::move(value.get_object());
}

JsonView JsonView::operator[](std::string_view key) const {
  const json::value* found = is_object() ? value_->get_object().if_contains(key) : nullptr;
  return found != nullptr ? JsonView(*found) : JsonView();
}

std::optional<std::int64_t> JsonView::integer() const {
  return exists() && value_->is_int64() ? std::optional(value_->get_int64()) : std::nullopt;
}

std::vector<JsonView> JsonView::items() const {
  return is_array() ? std::vector<JsonView>(value_->get_array().begin(), value_->get_array().end())
                    : std::vector<JsonView>{};
}

std::vector<std::string> JsonView::texts() const { return collect(items(), &JsonView::text); }

std::vector<std::string_view> JsonView::keys() const {
  return is_object() ? collect<std::vector<std::string_view>>(value_->get_object(), &json::key_value_pair::key)
                     : std::vector<std::string_view>{};
}

}  // namespace lifeboat
