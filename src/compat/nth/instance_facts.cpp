#include "compat/nth/instance_facts.hpp"

#include <utility>

#include "clouds/aws/metadata_client.hpp"
#include "core/base/text.hpp"
#include "runtime/backoff.hpp"
#include "runtime/json.hpp"

namespace lifeboat::nth {

Task<> learn_instance_facts(Loop& loop, std::shared_ptr<net::HttpClient> http, Log log, InstanceFacts& facts) {
  aws::MetadataClient client(loop, std::move(http), std::move(log));
  Backoff pauses(1s, 1min);
  int retries = 10;
  for (const std::string_view item : {"instance-id", "instance-type", "instance-life-cycle", "local-hostname",
                                      "local-ipv4", "public-hostname", "public-ipv4", "placement/availability-zone",
                                      "placement/region", "/latest/dynamic/instance-identity/document"}) {
    auto body = co_await client.get(std::string(item));
    for (; !body && retries > 0; --retries) {
      co_await loop.sleep(pauses.next(loop));
      body = co_await client.get(std::string(item));
    }
    if (body && *body && item.ends_with("document")) {
      const json::value identity = parse_json(**body).value_or(nullptr);
      facts["account-id"] = excerpt(JsonView(identity)["accountId"].text());
    } else if (body && *body) {
      facts[std::string(item.substr(item.rfind('/') + 1))] = excerpt(trim(**body));
    }
  }
}

}  // namespace lifeboat::nth
