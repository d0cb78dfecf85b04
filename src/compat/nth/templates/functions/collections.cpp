// Sprig's lists and dictionaries. A list is never changed, and a dictionary is changed in place.

#include <algorithm>
#include <set>

#include "compat/nth/templates/functions.hpp"
#include "compat/nth/templates/printing.hpp"

namespace lifeboat::templates {
namespace {

bool includes(std::span<const Value> items, const Value& wanted) {
  return std::ranges::any_of(items, [&](const Value& each) { return are_deeply_equal(each, wanted); });
}

Value with_item(Call& c, bool goes_first) {
  Items items = c.list(0);
  items.insert(goes_first ? items.begin() : items.end(), c[1]);
  return items;
}

Value less_one(Call& c, bool drops_first) {
  const Items& items = c.list(0);
  if (items.empty()) {
    return List();
  }
  return drops_first ? Items(items.begin() + 1, items.end()) : Items(items.begin(), items.end() - 1);
}

Value without(Call& c, const std::function<bool(const Value&)>& is_to_go) {
  Items items;
  std::ranges::copy_if(c.list(0), std::back_inserter(items), std::not_fn(is_to_go));
  return items;
}

Value unique(Call& c) {
  std::set<std::string> seen;
  return without(c, [&](const Value& each) { return !seen.insert(print_formatted("%T%#[1]v", {&each, 1})).second; });
}

// Sprig's takes only lists. Text is taken as by the built-in that it hides.
Value slice(Call& c) {
  const auto* text = c[0].as<std::string>();
  const std::int64_t size = text != nullptr ? std::ssize(*text) : std::ssize(c.list(0));
  const std::int64_t start = c.all.size() > 1 ? c.integer(1) : 0;
  const std::int64_t end = c.all.size() > 2 ? c.integer(2) : size;
  if (size == 0 && text == nullptr) {
    return {};
  }
  if (start < 0 || start > end || end > size) {
    return c.fail("the bounds are out of range");
  }
  return text != nullptr ? Value(std::string(text->begin() + start, text->begin() + end))
                         : Value(Items(c.list(0).begin() + start, c.list(0).begin() + end));
}

Value concatenated(Call& c) {
  Items items;
  for (std::size_t index = 0; index < c.all.size(); ++index) {
    std::ranges::copy(c.list(index), std::back_inserter(items));
  }
  return items.empty() ? Value(List()) : Value(std::move(items));
}

Value in_chunks(Call& c) {
  const std::size_t size = c.count(0);
  if (size == 0) {
    return c.fail("the size is not above 0");
  }
  Items chunks;
  for (std::span<const Value> rest = c.list(1); !rest.empty();) {
    const auto chunk = rest.first(std::min(size, rest.size()));
    chunks.emplace_back(Items(chunk.begin(), chunk.end()));
    rest = rest.subspan(chunk.size());
  }
  return chunks;
}

Value from_pairs(Call& c) {
  Dict* dict = c.context.new_dict();
  for (std::size_t index = 0; index < c.all.size(); index += 2) {
    dict->entries[text_of(c[index])] = index + 1 < c.all.size() ? c[index + 1] : "";
  }
  return dict;
}

const Value* entry_of(const Dict* dict, const std::string& key) {
  return dict != nullptr && dict->entries.contains(key) ? &dict->entries.at(key) : nullptr;
}

Value get(Call& c) {
  const Value* found = entry_of(&c.dict(0), c.text(1));
  return found != nullptr ? *found : "";
}

Value set(Call& c, bool removes) {
  Dict& dict = c.dict(0);
  dict.entries.erase(c.text(1));
  if (!removes) {
    dict.entries.emplace(c.text(1), c[2]);
  }
  return &dict;
}

Value pluck(Call& c) {
  Items items;
  for (std::size_t index = 1; index < c.all.size(); ++index) {
    if (const Value* found = entry_of(&c.dict(index), c.text(0))) {
      items.push_back(*found);
    }
  }
  return items;
}

Value entries_of(Call& c, bool wants_keys) {
  Items items;
  for (std::size_t index = 0; index < c.all.size(); ++index) {
    for (const auto& [key, value] : c.dict(index).entries) {
      items.push_back(wants_keys ? key : value);
    }
  }
  return items;
}

Value some_of(Call& c, bool keeps_named) {
  Dict* dict = c.context.new_dict();
  for (const auto& [key, value] : c.dict(0).entries) {
    if (includes(c.from(1), key) == keeps_named) {
      dict->entries.emplace(key, value);
    }
  }
  return dict;
}

// NOLINTNEXTLINE(misc-no-recursion): `from` is a copy that nothing else holds, and its weight bounds its depth.
void merge_into(Dict& into, const Dict& from, bool overwrites) {
  for (const auto& [key, value] : from.entries) {
    const Value* own = entry_of(&into, key);
    const bool is_free = own == nullptr || !is_true(*own);
    if (own != nullptr && own->dict() != nullptr && value.dict() != nullptr) {
      merge_into(*own->dict(), *value.dict(), overwrites);
    } else if ((overwrites && value.dict() == nullptr) || (!value.is_nil() && is_free)) {
      into.entries[key] = value;
    }
  }
}

Value merged(Call& c, bool overwrites) {
  Items copies;
  for (std::size_t index = 1; index < c.all.size(); ++index) {
    copies.push_back(deep_copy(&c.dict(index), c.context));
  }
  Dict& into = c.dict(0);
  std::ranges::for_each(copies, [&](const Value& each) { merge_into(into, *each.dict(), overwrites); });
  return &into;
}

// KEY... DEFAULT DICT
Value dig(Call& c) {
  const std::size_t keys = c.all.size() - 2;
  const Value* found = &c.all.back();
  for (std::size_t index = 0; index < keys && found != nullptr; ++index) {
    found = entry_of(found->dict(), c.text(index));
  }
  return found != nullptr ? *found : c[keys];
}

constexpr auto of_collections = std::to_array<Function>({
    {"list tuple", 0, any_number, [](Call& c) -> Value { return Items(c.all.begin(), c.all.end()); }},
    {"first", 1, 1, [](Call& c) { return c.list(0).empty() ? Value() : c.list(0).front(); }},
    {"last", 1, 1, [](Call& c) { return c.list(0).empty() ? Value() : c.list(0).back(); }},
    {"rest", 1, 1, [](Call& c) { return less_one(c, true); }},
    {"initial", 1, 1, [](Call& c) { return less_one(c, false); }},
    {"append push", 2, 2, [](Call& c) { return with_item(c, false); }},
    {"prepend", 2, 2, [](Call& c) { return with_item(c, true); }},
    {"reverse", 1, 1, [](Call& c) -> Value { return Items(c.list(0).rbegin(), c.list(0).rend()); }},
    {"uniq", 1, 1, unique},
    {"without", 1, any_number, [](Call& c) { return without(c, std::bind_front(includes, c.from(1))); }},
    {"compact", 1, 1, [](Call& c) { return without(c, std::not_fn(is_true)); }},
    {"has", 2, 2, [](Call& c) -> Value { return !c[1].is_nil() && includes(c.list(1), c[0]); }},
    {"slice", 1, 4, slice},
    {"concat", 0, any_number, concatenated},
    {"chunk", 2, 2, in_chunks},
    {"dict", 0, any_number, from_pairs},
    {"get", 2, 2, get},
    {"set", 3, 3, [](Call& c) { return set(c, false); }},
    {"unset", 2, 2, [](Call& c) { return set(c, true); }},
    {"hasKey", 2, 2, [](Call& c) -> Value { return c.dict(0).entries.contains(c.text(1)); }},
    {"pluck", 1, any_number, pluck},
    {"keys", 0, any_number, [](Call& c) { return entries_of(c, true); }},
    {"values", 1, 1, [](Call& c) { return entries_of(c, false); }},
    {"pick", 1, any_number, [](Call& c) { return some_of(c, true); }},
    {"omit", 1, any_number, [](Call& c) { return some_of(c, false); }},
    {"merge", 1, any_number, [](Call& c) { return merged(c, false); }},
    {"mergeOverwrite", 1, any_number, [](Call& c) { return merged(c, true); }},
    {"dig", 3, any_number, dig},
});

}  // namespace

std::span<const Function> collection_functions() { return of_collections; }

}  // namespace lifeboat::templates
