// Reads a template from each line, as a JSON string, and answers with its output in base64, or with "error: ...".
// reference.go does the same, on the same data.

#include <iostream>

#include "compat/nth/templates/body.hpp"
#include "net/crypto.hpp"

int main() try {
  using namespace lifeboat;
  const Time start = *parse_rfc3339("2026-03-04T10:17:05.25Z");
  json::object data{{"Kind", "SPOT_ITN"},
                    {"NodeName", "ip-10-0-1-23.eu-west-1.compute.internal"},
                    {"Region", ""},
                    {"IsManaged", true}};
  data["Description"] = "It is \"going\" <soon>, at 10:17.\n";
  data["Pods"] = json::array{"web-7d4b9-x2x", "db-0", "web-7d4b9-abc"};
  data["NodeLabels"] =
      templates::map_value({{"pool", "spot"}, {"topology.kubernetes.io/zone", "eu-west-1a"}, {"n", "12"}});
  data["StartTime"] = templates::time_value(start);
  data["EndTime"] = templates::time_value(std::chrono::sys_days{std::chrono::year{1} / 1 / 1});
  const Environment environment = Environment::of_this_process();
  for (std::string line; std::getline(std::cin, line);) {
    const json::value text = parse_json(line).value();
    const auto body =
        templates::render_body(JsonView(text).text(), data, templates::BodyType::Text, start, environment);
    std::cout << (body ? net::base64_encode(*body) : "error: " + body.error().message) << '\n';
  }
  return 0;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
