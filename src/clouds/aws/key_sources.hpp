#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "clouds/aws/metadata_client.hpp"
#include "clouds/aws/settings.hpp"
#include "clouds/aws/signature.hpp"

// Users expect the SDKs' chain of credentials, in the SDKs' order. Each source here is one link of it.
namespace lifeboat::aws {

std::string_view name_of(KeySource source);
std::optional<KeySource> parse_key_source(std::string_view name);

// Finds credentials, in botocore's order. A source that is set up and fails is an error: going on to the next would
// act as somebody else.
class KeySources : NonCopyable {
 public:
  KeySources(Loop& loop, net::Network& network, Log log, Settings settings, Environment environment);

  // Token files rotate, so all files are read afresh.
  Task<Result<Keys>> fetch();

 private:
  // Each is empty if the source is not set up.
  using Found = std::optional<Result<Keys>>;
  Task<Found> fetch_from(KeySource source);
  Task<Found> from_shared_files();
  Task<Found> from_web_identity(std::string role, std::string token_file, std::string session);
  Task<Found> from_container();
  Task<Found> from_node_role();

  Loop& loop_;
  net::Network& network_;
  Log log_;
  Settings settings_;
  Environment environment_;
  std::optional<KeySource> last_used_;
};

}  // namespace lifeboat::aws
