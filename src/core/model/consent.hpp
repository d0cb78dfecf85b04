#pragma once

// An eviction is harmless only to a pod that something re-creates, and that keeps nothing on its node's disk.
namespace lifeboat {

// What a drain may destroy. These are kubectl drain's --force and --delete-emptydir-data.
struct Consent {
  bool unmanaged_pods = false;
  bool local_data = false;

  static constexpr Consent to_all(bool is_given = true) { return {.unmanaged_pods = is_given, .local_data = is_given}; }

  void add(const Consent& more) {
    unmanaged_pods = unmanaged_pods || more.unmanaged_pods;
    local_data = local_data || more.local_data;
  }

  bool operator==(const Consent&) const = default;
};

}  // namespace lifeboat
