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
  const std::string start = std::string("\n").append(key).append("=");
  const auto found = lines_.find(start);
  if (found == std::string::npos) {
    return std::nullopt;
  }
  const std::string_view rest = std::string_view(lines_).substr(found + start.size());
  return rest.substr(0, rest.find('\n'));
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
