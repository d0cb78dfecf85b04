#include "kube/yaml_section.hpp"

#include <yaml-cpp/depthguard.h>

#include <algorithm>

#include "net/crypto.hpp"
#include "runtime/files.hpp"

namespace lifeboat::kube {
namespace {

// An alias can stand for what holds it, or for much more than it takes to write.
constexpr std::size_t max_merged = 32;
constexpr int max_converted = 1000;

// NOLINTNEXTLINE(misc-no-recursion): `budget` bounds it.
json::value convert(const YAML::Node& node, int& budget) {
  json::value value;
  if (node.IsScalar()) {
    const auto plain = node.Tag() == "?" ? parse_json(node.Scalar()) : fail("it is quoted");
    return plain.value_or(json::string(node.Scalar()));
  }
  for (auto each = node.begin(); each != node.end() && --budget > 0; ++each) {
    if (node.IsMap()) {
      object_at(value)[each->first.Scalar()] = convert(each->second, budget);
    } else {
      (value.is_array() ? value.get_array() : value.emplace_array()).push_back(convert(*each, budget));
    }
  }
  return value;
}

}  // namespace

Result<Section> Section::parse_file(const std::string& path, std::optional<Error>& problem) {
  auto text = read_file(path);
  RETURN_IF_ERROR(text);
  // Each of these can begin a node, and yaml-cpp takes hundreds of bytes for one. A thousand contexts have a third as
  // many.
  constexpr std::ptrdiff_t max_marks = 100'000;
  if (std::ranges::count_if(*text, [](char c) { return std::string_view(",:-?[{").contains(c); }) > max_marks) {
    return fail("{} has more than {} entries, which is too many for a kubeconfig", path, max_marks);
  }
  if (!text->contains('\n')) {  // YAML lets a lone CR end a line, and yaml-cpp does not.
    std::ranges::replace(*text, '\r', '\n');
  }
  try {
    Section root(YAML::Load(*text), path, problem);
    if (root.exists() && !root.node_.IsMap()) {
      return fail("{} is not a YAML mapping", path);
    }
    return root;
  } catch (const YAML::DeepRecursion& error) {
    return fail("{} is nested {} deep or more", path, error.depth());
  } catch (const YAML::Exception& error) {
    // The rest of the message can quote the file.
    return fail("{} is not valid YAML: line {}: {}", path, error.mark.line + 1,
                error.msg.substr(0, error.msg.find(':')));
  }
}

// yaml-cpp leaves the merge key, "<<", to its caller.
Section Section::operator[](const std::string& key) const {
  std::vector<YAML::Node> places = {node_};
  for (std::size_t index = 0; index < places.size() && index < max_merged; ++index) {
    const YAML::Node place = places[index];
    if (place.IsMap() && place[key].IsDefined()) {
      return {place[key], file_, *problem_};
    }
    if (place.IsMap() && place["<<"].IsDefined()) {
      places.push_back(place["<<"]);
    } else if (place.IsSequence() && index > 0) {
      for (const YAML::Node& each : place) {
        places.push_back(each);
      }
    }
  }
  return {YAML::Node(), file_, *problem_};
}

std::string Section::text() const {
  if (exists() && !node_.IsScalar()) {
    complain("a single value was expected");
  }
  return node_.IsScalar() ? node_.Scalar() : "";
}

bool Section::flag() const {
  bool value = false;
  if (exists() && !YAML::convert<bool>::decode(node_, value)) {
    complain("true or false was expected");
  }
  return value;
}

std::string Section::path() const { return path_beside(file_, text()); }

std::string Section::decoded(const std::string& key) const {
  const auto bytes = net::base64_decode((*this)[key].text());
  if (!bytes) {
    (*this)[key].complain(key + " is not base64");
  }
  return bytes.value_or("");
}

std::vector<Section> Section::items() const {
  std::vector<Section> all;
  if (node_.IsSequence()) {
    for (const YAML::Node& item : node_) {
      all.emplace_back(item, file_, *problem_);
    }
  } else if (exists()) {
    complain("a list was expected");
  }
  return all;
}

std::vector<std::string> Section::keys() const {
  std::vector<std::string> all;
  for (auto each = node_.begin(); node_.IsMap() && each != node_.end(); ++each) {
    all.push_back(each->first.Scalar());
  }
  return all;
}

json::value Section::as_json() const {
  int budget = max_converted;
  return convert(node_, budget);
}

void Section::complain(const std::string& what) const {
  if (!*problem_) {
    *problem_ = Error{exists() ? fmt::format("line {}: {}", node_.Mark().line + 1, what) : what};
  }
}

}  // namespace lifeboat::kube
