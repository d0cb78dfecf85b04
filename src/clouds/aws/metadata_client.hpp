#pragma once

#include <memory>
#include <optional>
#include <string>

#include "net/network.hpp"
#include "runtime/log.hpp"
#include "runtime/task_group.hpp"

// A spot notice is read several times a second, through a token that can expire, hang or be unobtainable. None of that
// may delay a poll.
namespace lifeboat::aws {

constexpr std::size_t max_metadata_bytes = 64UZ << 10U;

// Reads EC2 instance metadata: with a session token (IMDSv2) when it can get one, and without (v1) otherwise.
class MetadataClient : NonCopyable {
 public:
  MetadataClient(Loop& loop, std::shared_ptr<net::HttpClient> http, Log log);

  // The item under /latest/meta-data/ or at an absolute path, or nothing if the service says that there is none.
  Task<Result<std::optional<std::string>>> get(std::string item);

 private:
  Task<> keep_token();
  Task<Result<std::string>> fetch_token();
  Task<Result<net::Response>> send(const std::string& item, std::string token);

  Loop& loop_;
  std::shared_ptr<net::HttpClient> http_;
  Log log_;
  std::string token_;
  std::optional<Error> token_failure_;
  bool token_wanted_ = true;
  Signal token_needed_{loop_};
  Signal token_settled_{loop_};
  TaskGroup tasks_{loop_};
};

}  // namespace lifeboat::aws
