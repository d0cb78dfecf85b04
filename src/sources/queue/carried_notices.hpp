#pragma once

#include <map>

#include "core/model/node.hpp"

// The queue says each thing once, and a notice goes when its Node does. But a kubelet whose Node is deleted can
// register again, with the same doomed machine under it.
namespace lifeboat::queue {

// A copy of each instance's standing notices from the queue. It is in memory only.
class CarriedNotices {
 public:
  // Takes note of the Node as it is. If it is a new one, returns the reports that it has missed.
  std::vector<Notice> follow(const std::string& instance, const Node& node, Time now);
  // A report that came while the instance had no Node.
  void add(const std::string& instance, const Notice& report, Time now);

 private:
  struct Entry {
    std::string node_uid;
    std::vector<Notice> notices;
    Time updated;
  };

  Entry& entry_for(const std::string& instance, Time now);

  std::map<std::string, Entry> entries_;
};

}  // namespace lifeboat::queue
