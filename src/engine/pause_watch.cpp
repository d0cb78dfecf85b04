#include "engine/pause_watch.hpp"

#include "store/pause.hpp"

namespace lifeboat::engine {

PauseWatch::PauseWatch(kube::Client& client, const Log& log)
    : DiscoveredCache(client, log,
                      {.what = "the Pauses",
                       .resource = {.group = "lifeboat.sh", .versions = {"v1alpha1"}, .name = "pauses"},
                       .pace = {.while_absent = 1min}},
                      store::decode_pause) {}

std::vector<Pause> PauseWatch::standing(Moment& moment) const {
  std::vector<Pause> pauses;
  for (const auto& [name, pause] : items()) {
    if (!pause.until || !moment.has_reached(*pause.until)) {
      pauses.push_back(pause);
    }
  }
  return pauses;
}

}  // namespace lifeboat::engine
