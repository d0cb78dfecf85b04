#pragma once

#include <string>
#include <vector>

#include "core/model/node.hpp"

// Sources repeat themselves, report out of order, and forget. Folding what they say into the Node's notices has to give
// one notice for each event, and must never bring an ended one back.
namespace lifeboat {

// What one successful poll of a source said.
struct Listing {
  std::string source;
  std::vector<Notice> active;
  std::vector<std::string> cancelled_ids;
  // The source has one event at a time, and no id for it that holds still between polls.
  bool single_event = false;
  // Whatever is missing from this listing is really over.
  bool conclusive = false;
  // The source has long declined to say. That ends no notice, but none lasts any more for being listed.
  bool is_silent = false;

  bool operator==(const Listing&) const = default;
};

// Adds, updates and ends the node's notices from that source. Applying a listing again changes nothing.
void apply_listing(Node& node, const Listing& listing, Time now);

// Folds in one report from a source that says each thing at least once, in any order. A report that is already
// ended is stored too, so that an earlier one that arrives later starts nothing.
void apply_report(Node& node, const Notice& report, Time now);

}  // namespace lifeboat
