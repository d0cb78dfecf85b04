#include "clouds/aws/sqs.hpp"

#include <utility>

#include "core/base/text.hpp"
#include "runtime/json.hpp"

namespace lifeboat::aws {
namespace {

constexpr Seconds longest_poll = 20s;

Task<Answer<json::value>> call_sqs(Client& client, Call call, json::object parameters) {
  call.request.method = "POST";
  call.request.target = "/";
  call.request.headers = {{"content-type", "application/x-amz-json-1.0"}, {"x-amz-target", "AmazonSQS." + call.action}};
  call.request.body = to_json(parameters);
  const auto reply = co_await client.call(call);
  CO_RETURN_IF_ERROR(reply);
  auto document = parse_json(*reply);
  if (!document || !document->is_object()) {
    co_return client.malformed(call, document ? "is not an object" : "is " + document.error().message);
  }
  co_return std::move(*document);
}

std::optional<Time> from_epoch_milliseconds(JsonView text) {
  const auto count = parse_integer(text.text());
  return count > 0 && Duration{count.value_or(0)} < 2 * longest_duration ? std::optional(Time{Duration{*count}})
                                                                         : std::nullopt;
}

}  // namespace

Task<Answer<>> find_queue(Client& client, std::string queue_url) {
  const auto reply = co_await call_sqs(client, {.action = "GetQueueAttributes"}, {{"QueueUrl", queue_url}});
  if (reply) {
    co_return {};
  }
  Failure failure = reply.error();
  const bool is_absent = failure.message.contains("QueueDoesNotExist") || failure.message.contains("NonExistentQueue");
  if (is_absent) {
    failure.kind = Failure::Kind::Absent;
  }
  co_return std::unexpected(failure);
}

Task<Answer<std::vector<Message>>> receive_messages(Client& client, std::string queue_url, Seconds visibility) {
  const json::array attributes{"ApproximateFirstReceiveTimestamp"};
  const json::object parameters{{"QueueUrl", queue_url},
                                {"MaxNumberOfMessages", sqs_batch_size},
                                {"WaitTimeSeconds", longest_poll.count()},
                                {"VisibilityTimeout", visibility.count()},
                                {"MessageSystemAttributeNames", attributes}};
  const auto reply = co_await call_sqs(client,
                                       {.action = "ReceiveMessage",
                                        .request = {.timeout = longest_poll + 5s},
                                        .attempts = 1,
                                        .feature = "the queue cannot be read"},
                                       parameters);
  CO_RETURN_IF_ERROR(reply);
  auto messages = collect<std::vector<Message>>(JsonView(*reply)["Messages"].items(), [&](const JsonView message) {
    return Message{
        .id = excerpt(message["MessageId"].text(), 128),
        .receipt = message["ReceiptHandle"].text(),
        .body = message["Body"].text(),
        .first_received = from_epoch_milliseconds(message["Attributes"]["ApproximateFirstReceiveTimestamp"])};
  });
  co_return messages;
}

Task<std::vector<Answer<>>> delete_messages(Client& client, std::string queue_url, std::vector<std::string> receipts) {
  json::array entries;
  for (const std::string& receipt : receipts) {
    entries.push_back(json::object{{"Id", std::to_string(entries.size())}, {"ReceiptHandle", receipt}});
  }
  const Call call{
      .action = "DeleteMessageBatch", .permission = "DeleteMessage", .feature = "messages come back until they expire"};
  const auto reply = co_await call_sqs(client, call, {{"QueueUrl", queue_url}, {"Entries", entries}});
  std::vector<Answer<>> answers(receipts.size(), reply ? Answer<>() : std::unexpected(reply.error()));
  for (const JsonView failed : reply ? JsonView(*reply)["Failed"].items() : std::vector<JsonView>{}) {
    if (const auto index = parse_integer(failed["Id"].text()); index >= 0 && index < std::ssize(answers)) {
      answers[static_cast<std::size_t>(*index)] =
          client.malformed(call, "says that a message was not deleted: " + excerpt(failed["Code"].text(), 80));
    }
  }
  co_return answers;
}

}  // namespace lifeboat::aws
