#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/model/pod.hpp"

// NTH's chart must run our image unchanged, so its options are accepted, with its defaults and read as Go reads them.
namespace lifeboat::nth {

// The options that only NTH had a use for. A count of 0 means that it is not set.
struct Settings {
  bool stands_in = false;  // Lifeboat was started as NTH is, with no command.
  bool queue_mode = false;
  std::size_t workers = 0;
  std::size_t requests_per_second = 0;
  std::size_t request_burst = 0;
  int log_format = 1;
  std::string uptime_file;
  Labels event_annotations;
  Duration idle_poll_interval{};  // Of the Nodes, which NTH's role may not watch.
};

// By option, where they differ from ours.
using Defaults = std::vector<std::pair<std::string_view, std::string_view>>;
Defaults defaults();

constexpr std::string_view default_template =
    R"({"text":"[NTH][Instance Interruption] EventID: {{ .EventID }} - Kind: {{ .Kind }} - Instance: {{ .InstanceID }})"
    R"( - Node: {{ .NodeName }} - Description: {{ .Description }} - Start Time: {{ .StartTime }}"})";

// What the text of an option means to NTH, if not what it says.
std::optional<std::string> reread(std::string_view option, std::string_view value_name, std::string_view text,
                                  bool is_flag);

// Whether NTH would start with this text, which we cannot use. It checks little, and knows nothing of our own options.
bool starts_with_bad(std::string_view option, std::string_view text);

}  // namespace lifeboat::nth
