#include "core/model/drain_history.hpp"

#include <algorithm>

namespace lifeboat {
namespace {

// All of a Node's annotations share 256 KiB. This is enough for a full node of pods with usual names.
constexpr std::size_t max_bytes_of_hurt = 32UZ << 10U;

std::size_t bytes_of(const HurtPods::value_type& entry) {
  constexpr std::size_t of_the_rest = 128;
  return entry.first.size() + entry.second.workload.size() + of_the_rest;
}

}  // namespace

void HurtPod::add(const HurtPod& more) {
  if (more.has(Harm::GraceCut)) {
    grace = has(Harm::GraceCut) ? std::min(grace, more.grace) : more.grace;
    full_grace = std::max(full_grace, more.full_grace);
  }
  harms |= more.harms;
}

std::vector<std::string> HurtPod::names_of_harms() const {
  std::vector<std::string> names;
  for (std::size_t index = 0; index < harm_names.size(); ++index) {
    if (harms.test(index)) {
      names.emplace_back(harm_names.at(index));
    }
  }
  return names;
}

void DrainHistory::add(const HurtPods& more) {
  std::size_t bytes = 0;
  std::ranges::for_each(hurt, [&](const auto& entry) { bytes += bytes_of(entry); });
  std::size_t unnamed = 0;
  for (const auto& entry : more) {
    const auto& [name, pod] = entry;
    if (const auto known = hurt.find(name); known != hurt.end()) {
      known->second.add(pod);
    } else if (bytes + bytes_of(entry) <= max_bytes_of_hurt) {
      bytes += bytes_of(entry);
      hurt.insert(entry);
    } else {
      ++unnamed;
    }
  }
  more_hurt = std::max(more_hurt, unnamed);
}

}  // namespace lifeboat
