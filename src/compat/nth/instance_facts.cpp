#include <utility>

#include "clouds/aws/metadata_client.hpp"
#include "compat/nth/names.hpp"
#include "core/base/text.hpp"
#include "runtime/json.hpp"

namespace lifeboat::nth {

Task<> learn_instance_facts(Loop& loop, std::shared_ptr<net::HttpClient> http, Log log, InstanceFacts& facts) {
  aws::MetadataClient client(loop, std::move(http), std::move(log));
  // Nothing is given up until the service has answered once, and then it is asked as often as for a spot notice.
  constexpr Duration pause = 250ms;
  std::optional<int> retries;
  for (const std::string_view item : {"instance-id", "instance-type", "instance-life-cycle", "local-hostname",
                                      "local-ipv4", "public-hostname", "public-ipv4", "placement/availability-zone",
                                      "placement/region", "/latest/dynamic/instance-identity/document"}) {
    auto body = co_await client.get(std::string(item));
    while (!body && (!retries || (*retries)-- > 0)) {
      co_await loop.sleep(pause);
      body = co_await client.get(std::string(item));
    }
    retries = retries.value_or(10);
    if (body && *body && item.ends_with("document")) {
      const json::value identity = parse_json(**body).value_or(nullptr);
      facts[std::string(last_instance_fact)] = excerpt(JsonView(identity)["accountId"].text());
    } else if (body && *body) {
      facts[std::string(item.substr(item.rfind('/') + 1))] = excerpt(trim(**body));
    }
  }
  facts.try_emplace(std::string(last_instance_fact));
}

}  // namespace lifeboat::nth
