#pragma once

#include <memory>
#include <string_view>

#include "engine/services.hpp"
#include "sources/metadata/source.hpp"

// The metadata services that an agent can read. A new one is a folder under sources/, and a row in clouds.cpp.
namespace lifeboat::app {

struct MetadataSetup {
  const engine::Services& services;
  std::shared_ptr<net::HttpClient> http;
  Log log;
  metadata::Source::Outputs outputs;
};

struct Cloud {
  std::string_view name;                // For --cloud.
  std::string_view provider_id_prefix;  // Of its Nodes.
  std::unique_ptr<metadata::Source> (*start)(const MetadataSetup&);
};

// Null if there is none of that name, or for that providerID.
const Cloud* find_cloud(std::string_view name);
const Cloud* cloud_of(std::string_view provider_id);

}  // namespace lifeboat::app
