#include "engine/watches/pause_watch.hpp"

#include "store/custom_resources.hpp"

namespace lifeboat::engine {

PauseWatch::PauseWatch(kube::Client& client, const Log& log, bool may_be_forbidden)
    : DiscoveredCache(client, log,
                      {.what = "the Pauses",
                       .resource = store::own_resource("pauses"),
                       .pace = {.while_absent = 1min},
                       .may_be_forbidden = may_be_forbidden},
                      store::decode_pause) {}

std::vector<Pause> PauseWatch::standing(RequeueClock& clock) const {
  std::vector<Pause> pauses;
  for (const auto& [name, pause] : items()) {
    if (!pause.until || !clock.reached_or_requeue(*pause.until)) {
      pauses.push_back(pause);
    }
  }
  return pauses;
}

Task<Result<>> PauseWatch::confirm_none_covers(LabelSet labels, Time now) {
  if (!has_synced()) {
    co_return fail("the Pauses have not been read yet");
  }
  auto pauses = co_await list_afresh();
  CO_RETURN_IF_ERROR_WHILE("reading the Pauses", pauses);
  std::erase_if(*pauses, [now](const Pause& each) { return !each.stands(now); });
  const auto hold = hold_by_pause(*pauses, labels);
  co_return hold ? fail("{}", hold->message) : Result<>();
}

}  // namespace lifeboat::engine
