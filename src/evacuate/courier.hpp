#pragma once

#include <memory>
#include <set>
#include <string>

#include "core/plan.hpp"
#include "evacuate/site.hpp"

namespace lifeboat::evacuate {

// Hands each notice's conclusion to the messenger. That it went out is stored on the notice afterwards, so a crash can
// repeat a webhook but not lose it.
class Courier : Pinned {
 public:
  explicit Courier(Site& site) : site_(site), sent_(std::make_shared<Sent>(&site)) {}

  void note_sent(Node& node, Time now) const;
  void dispatch(const Node& stored, const Situation& situation, const Plan& plan, Time now);

 private:
  struct Sent {
    Site* site;
    std::set<std::string> notices;
  };

  Site& site_;
  std::set<std::string> pods_;
  std::set<std::string> dispatched_;
  std::shared_ptr<Sent> sent_;  // The messenger may outlive this.
};

}  // namespace lifeboat::evacuate
