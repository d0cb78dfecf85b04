// tests/released has Nodes' annotations exactly as a release's binary wrote them. Add to those, but never change them.

#include <gtest/gtest.h>

#include <filesystem>

#include "core/report/summary.hpp"
#include "runtime/files.hpp"
#include "store/annotations.hpp"
#include "store/visit_format.hpp"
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
    written[std::string(store::notice_prefix) + notice.name] = store::encode_notice(notice);
  }
  if (node.record) {
    node.record->stored.clear();
    written[store::record_key] = store::encode_record(*node.record);
  }
  if (node.episode) {
    node.episode->stored.clear();
    written[store::episode_key] = store::encode_episode(*node.episode);
  }
  for (Visit& visit : node.visits) {
    visit.stored.clear();
    written[std::string(store::visit_prefix) + visit.uid] = store::encode_visit(visit);
  }
  return written;
}

TEST(ReleasedFormats, EveryFieldIsReadAndWrittenBackWithTheValueThatTheReleaseExpects) {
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
        EXPECT_EQ(JsonView(after)[field].copy(), value) << file.path() << " " << key << " " << field;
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
