#include "core/model/labels.hpp"

#include "core/base/text.hpp"

namespace lifeboat {

LabelSet::LabelSet(std::initializer_list<std::pair<std::string_view, std::string_view>> labels) {
  std::ranges::for_each(labels, [this](const auto& label) { add(label.first, label.second); });
}

void LabelSet::add(std::string_view key, std::string_view value) {
  lines_.append("\n").append(key).append("=").append(value);
}

void LabelSet::remove(std::string_view key) {
  if (const auto found = lines_.find(std::string("\n").append(key).append("=")); found != std::string::npos) {
    lines_.erase(found, lines_.find('\n', found + 1) - found);
  }
}

std::optional<std::string_view> LabelSet::find(std::string_view key) const {
  for (std::string_view rest = lines_; !rest.empty();) {
    const std::string_view line = rest.substr(1, rest.find('\n', 1) - 1);
    if (line.size() > key.size() && line[key.size()] == '=' && line.starts_with(key)) {
      return line.substr(key.size() + 1);
    }
    rest.remove_prefix(line.size() + 1);
  }
  return std::nullopt;
}

std::vector<std::pair<std::string_view, std::string_view>> LabelSet::all() const {
  std::vector<std::pair<std::string_view, std::string_view>> pairs;
  for (const std::string_view line : split(lines_, '\n')) {
    pairs.emplace_back(line.substr(0, line.find('=')), line.substr(line.find('=') + 1));
  }
  return pairs;
}

bool LabelSet::match(const std::vector<Requirement>& selector) const {
  return std::ranges::all_of(selector, [this](const Requirement& term) { return term.admits(find(term.key)); });
}

}  // namespace lifeboat
