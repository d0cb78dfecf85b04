// tests/released has Nodes' annotations exactly as a release's binary wrote them. Add to those, but never change them.

#include <gtest/gtest.h>

#include <filesystem>

#include "core/base/find.hpp"
#include "core/report/summary.hpp"
#include "runtime/files.hpp"
#include "store/annotations.hpp"
#include "world.hpp"

namespace lifeboat {
namespace {

json::value annotations_in(const std::filesystem::path& file) { return parse_json(read_file(file).value()).value(); }

Node node_in(const std::string& name) {
  Node node;
  store::decode_annotations(JsonView(annotations_in(RELEASED_FORMATS "/effe461/" + name + ".json")), node);
  return node;
}

// From the model alone, without the text that it was read from.
json::object written_afresh(Node node) {
  json::object written;
  for (Notice& notice : node.notices) {
    notice.stored.clear();
    written[std::string(store::notice_prefix) + notice.name] = store::encode(notice);
  }
  if (node.record) {
    node.record->stored.clear();
    written[store::record_key] = store::encode(*node.record);
  }
  for (Operation& operation : node.operations) {
    operation.stored.clear();
    written[store::annotation_key(operation)] = store::encode(operation);
  }
  return written;
}

// Release 0.1 kept these values in fields of another meaning, and 0.2 in both. They now stand only in their own.
json::value value_after(JsonView written, std::string_view field) {
  const std::map<std::string_view, std::vector<std::string_view>> moved = {
      {"code", {"provider"}}, {"start", {"drainBegan"}}, {"windowEnd", {"machineGone", "hookEnds"}}};
  if (!written[field].exists() && moved.contains(field)) {
    const auto* own = find_pointer(moved.at(field), [&](std::string_view each) { return written[each].exists(); });
    return own != nullptr ? written[*own].copy() : json::value();
  }
  return written[field].copy();
}

TEST(ReleasedFormats, EveryValueIsReadAndWrittenBack) {
  int fields = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(RELEASED_FORMATS)) {
    if (!file.is_regular_file()) {
      continue;
    }
    const json::value annotations = annotations_in(file);
    Node node;
    store::decode_annotations(JsonView(annotations), node);
    const json::object written = written_afresh(node);
    for (const auto& [key, text] : annotations.as_object()) {
      const json::value before = parse_json(text.as_string()).value();
      const json::value after = parse_json(written.at(key).as_string()).value();
      for (const auto& [field, value] : before.as_object()) {
        EXPECT_EQ(value_after(JsonView(after), field), value) << file.path() << " " << key << " " << field;
        ++fields;
      }
    }
  }
  EXPECT_GT(fields, 300);
}

TEST(ReleasedFormats, AFieldWithSeveralMeaningsIsReadIntoTheOneThatItHadThere) {
  const Notice repair = node_in("mid-repair").notices.at(0);
  EXPECT_EQ(std::pair(repair.provider, repair.code), std::pair(std::string("ec2"), std::string()));
  EXPECT_TRUE(repair.drain_began && !repair.start);
  const Notice hook = node_in("mid-hook").notices.at(0);
  EXPECT_TRUE(hook.hook.ends && !hook.window_end);
  const Notice deletion = node_in("machine-gone").notices.at(0);
  EXPECT_TRUE(deletion.machine_gone && !deletion.window_end);
  const Notice maintenance = node_in("mid-drain").notices.at(0);
  EXPECT_TRUE(maintenance.start && !maintenance.drain_began && maintenance.code == "system-reboot");
}

TEST(ReleasedFormats, ARecordWithNoStageStillShowsItsPhase) {
  EXPECT_EQ(summarize(node_in("mid-drain"), t0).phase, "Draining");
  EXPECT_EQ(summarize(node_in("machine-gone"), t0).phase, "Drained");
}

}  // namespace
}  // namespace lifeboat
