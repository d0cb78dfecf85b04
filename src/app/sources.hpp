#pragma once

#include <functional>
#include <memory>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "app/settings.hpp"
#include "providers/registry/power_watch.hpp"
#include "providers/registry/step_router.hpp"

// All that a leading controller runs beside its evacuators. A new source of notices is a folder under sources/, and a
// row in sources.cpp.
namespace lifeboat::app {

// It outlives what is started with it.
struct SourceSetup {
  const Settings& settings;
  const providers::Services& services;
  aws::Client* aws;  // Null unless there is a queue or a region.
  providers::Owners& owners;
  providers::PowerWatch& power;
  const providers::StepRouter& router;
  std::vector<std::function<Result<>()>>& health_checks;  // Each fails while a notice could be missed.
  std::shared_ptr<net::HttpClient> prometheus;            // Null without --prometheus-url.
};

struct SourceEntry {
  std::string_view name;  // Its notices' `source`, if it has more to do once their drain is done.
  bool (*is_on)(const Settings&);
  // It works for as long as the result is held. One that `runs_when_off` takes back what it has left.
  std::shared_ptr<void> (*start)(const SourceSetup&, bool is_on);
  bool runs_when_off = false;
};

std::span<const SourceEntry> controller_sources();

// As EvacuatorPolicy::own_sources.
std::set<std::string_view> sources_of(const Settings& settings);

}  // namespace lifeboat::app
