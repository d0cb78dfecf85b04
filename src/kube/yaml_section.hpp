#pragma once

#include <yaml-cpp/yaml.h>

#include <optional>
#include <string>
#include <vector>

#include "runtime/json.hpp"

namespace lifeboat::kube {

// A part of one kubeconfig. Reading what is missing gives an empty value; the first malformed value is kept as
// `problem`.
class Section {
 public:
  Section(const YAML::Node& node, std::string file, std::optional<Error>& problem)
      : node_(node.IsDefined() ? node : YAML::Node()), file_(std::move(file)), problem_(&problem) {}

  static Result<Section> parse_file(const std::string& path, std::optional<Error>& problem);

  Section operator[](const std::string& key) const;
  [[nodiscard]] bool exists() const { return !node_.IsNull(); }
  [[nodiscard]] const std::string& file() const { return file_; }

  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] std::string path() const;
  [[nodiscard]] std::string decoded(const std::string& key) const;
  [[nodiscard]] std::vector<Section> items() const;
  [[nodiscard]] std::vector<std::string> keys() const;
  [[nodiscard]] json::value as_json() const;

  void complain(const std::string& what) const;

 private:
  YAML::Node node_;
  std::string file_;
  std::optional<Error>* problem_;
};

}  // namespace lifeboat::kube
