#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clouds/aws/client.hpp"

// The SQS calls that it takes to consume a queue.
namespace lifeboat::aws {

constexpr std::size_t sqs_batch_size = 10;

struct Message {
  std::string id;
  std::string receipt;
  std::string body;
  std::optional<Time> first_received;
};

// It fails as Absent if there is no such queue. Only `check` asks.
Task<Answer<>> find_queue(Client& client, std::string queue_url);

// One long poll.
Task<Answer<std::vector<Message>>> receive_messages(Client& client, std::string queue_url, Seconds visibility);

// For each receipt, whether it was deleted.
Task<std::vector<Answer<>>> delete_messages(Client& client, std::string queue_url, std::vector<std::string> receipts);

}  // namespace lifeboat::aws
