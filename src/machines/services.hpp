#pragma once

#include "kube/events.hpp"
#include "kube/notice_board.hpp"

namespace lifeboat::machines {

// What all that deals with machines shares.
struct Services {
  Loop& loop;
  kube::Client& client;
  kube::EventRecorder& events;
  kube::NoticeBoard& board;
  Log log;
  bool dry_run = false;
};

}  // namespace lifeboat::machines
