#pragma once

#include "aws/client.hpp"
#include "core/policy.hpp"
#include "kube/notice_board.hpp"
#include "queue/instances.hpp"
#include "queue/settings.hpp"

namespace lifeboat::queue {

// What the parts of queue mode share.
struct Services {
  Loop& loop;
  aws::Client& aws;
  kube::Client& cluster;
  kube::NoticeBoard& board;
  Instances& instances;
  const Settings& settings;
  const Policy& policy;
  Log log;
};

}  // namespace lifeboat::queue
