#include "store/annotations.hpp"

#include <algorithm>
#include <expected>
#include <tuple>
#include <utility>

#include "store/external_drain.hpp"
#include "store/formats.hpp"

namespace lifeboat::store {
namespace {

constexpr std::size_t max_annotation_bytes = 256UZ << 10U;  // The API server's limit, for all of an object's.
constexpr std::size_t room_for_a_notice = 2UZ << 10U;

// Whoever can write a Node can give it thousands. Those that are not read stay on it as they are.
void keep_within_limit(Node& node) {
  std::vector<Notice>& notices = node.notices;
  const std::size_t count = notices.size() + node.unreadable_notices.size();
  if (notices.size() <= max_notices_per_node && node.unreadable_notices.size() <= max_notices_per_node) {
    return;
  }
  std::ranges::sort(notices, std::greater(), [](const Notice& each) {
    return std::tuple(each.is_active(), each.kind == NoticeKind::SpotInterruption, each.seen,
                      std::string_view(each.name));
  });
  notices.resize(std::min(notices.size(), max_notices_per_node));
  notices.shrink_to_fit();
  node.unreadable_notices.resize(std::min(node.unreadable_notices.size(), max_listed));
  node.unreadable_notices.push_back(
      {.name = "*",
       .why = fmt::format("the Node has {} notices, and the limit is {}. Only the most pressing are read", count,
                          max_notices_per_node)});
  node.unreadable_notices.shrink_to_fit();
}

void decode_annotation(const std::string& key, JsonView value, Node& node) {
  if (key.starts_with(notice_prefix)) {
    const std::string name = key.substr(notice_prefix.size());
    auto notice = FieldCodec::decode(name, value.text(), Notice{.name = name});
    notice ? node.notices.push_back(std::move(*notice)) : node.unreadable_notices.push_back(notice.error());
  } else if (key.starts_with(maintenance_prefix)) {
    // One that cannot be read counts as failed: the node may have been rebooted, and must not be again on a guess.
    Operation failed{.kind = Operation::Kind::Maintenance, .uid = key.substr(maintenance_prefix.size())};
    const auto operation = FieldCodec::decode(key, value.text(), failed);
    failed.phase = Operation::Phase::Failed;
    failed.failure = operation ? "" : "its record cannot be read: " + operation.error().why;
    node.operations.push_back(operation.value_or(failed));
  } else if (key == repair_key) {
    auto repair = FieldCodec::decode(key, value.text(), Operation{});
    repair ? node.operations.push_back(std::move(*repair)) : void(node.unreadable_repair = repair.error());
  } else if (auto record = FieldCodec::decode(key, value.text(), Record{})) {
    node.record = std::move(*record);
  } else {
    node.unreadable_record = record.error();
  }
}

}  // namespace

void decode_annotations(JsonView annotations, Node& node) {
  std::size_t bytes = 0;
  for (const std::string_view key : annotations.keys()) {
    bytes += key.size() + annotations[key].text_size();
    if (key == record_key || key == repair_key || key.starts_with(notice_prefix) ||
        (key.starts_with(maintenance_prefix) && key != maintenance_prefix)) {
      decode_annotation(std::string(key), annotations[key], node);
    } else if (key == external_drain_key) {
      node.external_drain = decode_external_drain(annotations[key].text());
    }
  }
  node.has_full_annotations = bytes + room_for_a_notice > max_annotation_bytes;
  keep_within_limit(node);
  std::ranges::sort(node.operations, {}, &Operation::uid);
}

std::string annotation_key(const Notice& notice) { return std::string(notice_prefix) + notice.name; }

std::string annotation_key(const Operation& operation) {
  return operation.is_repair() ? std::string(repair_key) : std::string(maintenance_prefix) + operation.uid;
}

std::string encode(const Notice& notice) { return FieldCodec::encode(notice); }
std::string encode(const Record& record) { return FieldCodec::encode(record); }
std::string encode(const Operation& operation) { return FieldCodec::encode(operation); }

json::value awaited_json(std::vector<AwaitedWorkload> awaited) {
  return parse_json(FieldCodec::write(awaited)).value_or(json::array());
}

}  // namespace lifeboat::store
