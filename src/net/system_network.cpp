#include "net/system_network.hpp"

#include "net/connection_pool.hpp"
#include "net/process.hpp"

namespace lifeboat::net {

// Clients with the same settings share one context: the system's authorities take over a megabyte.
struct SystemNetwork::KnownContext {
  TlsSettings settings;
  TlsContext context;
};

Result<std::shared_ptr<HttpClient>> SystemNetwork::open(const Endpoint& endpoint) {
  std::erase_if(contexts_, [](const auto& known) { return known->context.use_count() == 1; });
  const auto context_for = [this](const TlsSettings& settings) -> Result<TlsContext> {
    for (const auto& known : contexts_) {
      if (known->settings == settings) {
        return known->context;
      }
    }
    auto made = make_tls_context(settings, environment_);
    if (made) {
      contexts_.push_back(std::make_shared<KnownContext>(settings, *made));
    }
    return made;
  };
  const auto server_tls = endpoint.url.secure ? context_for(endpoint.tls) : nullptr;
  const auto proxy_tls = endpoint.proxy && endpoint.proxy->secure ? context_for({}) : nullptr;
  if (!server_tls || !proxy_tls) {
    return std::unexpected(server_tls ? proxy_tls.error() : server_tls.error());
  }
  return make_connection_pool(loop_, {.endpoint = endpoint, .server_tls = *server_tls, .proxy_tls = *proxy_tls});
}

Task<Result<std::string>> SystemNetwork::run(Command command) { return run_process(loop_, std::move(command)); }

}  // namespace lifeboat::net
