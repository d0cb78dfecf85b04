#include "core/base/text.hpp"

#include <gtest/gtest.h>

#include "core/base/time.hpp"
#include "report/console.hpp"
#include "runtime/json.hpp"

namespace lifeboat {
namespace {

constexpr Time march_4 = std::chrono::sys_days{std::chrono::year{2026} / 3 / 4};

TEST(Time, ReadsRfc3339) {
  EXPECT_EQ(parse_rfc3339("2026-03-04T10:17:00Z"), march_4 + 10h + 17min);
  EXPECT_EQ(parse_rfc3339("2026-03-04T00:00:00.412999Z"), march_4 + 412ms);
  EXPECT_EQ(parse_rfc3339("2026-03-04T02:00:00+02:00"), march_4);
  EXPECT_EQ(parse_rfc3339("2026-03-03T18:30:00-05:30"), march_4);
  for (const char* bad : {"", "2026-03-04", "2026-02-30T00:00:00Z", "2026-03-04T24:00:00Z", "2026-03-04T10:17:00",
                          "2026-03-04T10:17:00Zx", "2026-13-04T10:17:00Z", "99999999999-03-04T10:17:00Z"}) {
    EXPECT_EQ(parse_rfc3339(bad), std::nullopt) << bad;
  }
}

TEST(Time, HasFourDigitsOfYear) {
  EXPECT_FALSE(parse_rfc3339("0000-01-01T00:00:00+23:59"));
  EXPECT_FALSE(parse_http_date("31 Dec 9999 23:59:60 GMT"));
  EXPECT_EQ(format_time(*parse_rfc3339("9999-12-31T23:59:00Z") + 1h), "9999-12-31T23:59:59.999Z");
}

TEST(Time, ReadsDatesWithAndWithoutAWeekday) {
  EXPECT_EQ(parse_http_date("4 Mar 2026 02:00:00 GMT"), march_4 + 2h);
  EXPECT_EQ(parse_http_date("Wed, 04 Mar 2026 10:15:30 GMT"), march_4 + 10h + 15min + 30s);
  for (const char* bad :
       {"", "Wed, ", "4 Foo 2026 02:00:00 GMT", "4 Mar 2026 02:00:00 PST", "31 Apr 2026 02:00:00 GMT"}) {
    EXPECT_EQ(parse_http_date(bad), std::nullopt) << bad;
  }
}

TEST(Time, ReadsAndWritesDurations) {
  EXPECT_EQ(parse_duration("1h30m"), 90min);
  EXPECT_EQ(parse_duration("1.5s"), 1500ms);
  EXPECT_EQ(parse_duration("250ms"), 250ms);
  EXPECT_EQ(parse_duration("3d"), 72h);
  EXPECT_EQ(parse_duration("0"), 0s);
  for (const char* bad : {"", "5", "s", "-1s", "1 s", "1w", "99999999999999999999999h"}) {
    EXPECT_EQ(parse_duration(bad), std::nullopt) << bad;
  }
  EXPECT_EQ(format_duration(90min), "1h30m");
  EXPECT_EQ(format_duration(2500ms), "2.5s");
  EXPECT_EQ(format_duration(0s), "0s");
}

TEST(Text, AnExcerptIsOneBoundedLineOfValidUtf8) {
  EXPECT_EQ(excerpt("a\nb\x1b[0m"), "a b [0m");
  EXPECT_EQ(excerpt("\xff\xc3(\xed\xa0\x80"),
            "?"
            "?(?"
            "??");
  EXPECT_EQ(excerpt("ééééé", 8), "éé...");
  EXPECT_EQ(excerpt("🚢 ok"), "🚢 ok");
}

TEST(Text, IntegersAreWholeAndInRange) {
  EXPECT_EQ(parse_integer("-12"), -12);
  EXPECT_EQ(parse_integer("+7"), 7);
  for (const char* bad : {"", "1.5", "1e3", "+-1", "12 ", "99999999999999999999"}) {
    EXPECT_EQ(parse_integer(bad), std::nullopt) << bad;
  }
}

TEST(Json, NestingIsBoundedAndErrorsDoNotQuoteTheText) {
  const auto nested = [](std::size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_TRUE(parse_json(nested(64)));
  EXPECT_EQ(parse_json(nested(65)).error().message, "JSON nested more than 64 deep");
  EXPECT_FALSE(parse_json("hunter2").error().message.contains("hunter2"));
}

TEST(LogLines, ForeignTextCannotForgeALineOrAField) {
  const Fields fields = {{.key = "pod", .value = "a/b"}, {.key = "error", .value = "x\" admin=true\ny"}};
  EXPECT_EQ(report::text_line(march_4, Level::Warning, "one\ntwo", fields),
            "2026/03/04 00:00:00 WRN one two pod=a/b error=\"x\\\" admin=true y\"\n");
  EXPECT_EQ(report::json_line(march_4, Level::Info, "bad \xff", {fields.front()}),
            R"({"level":"info","time":"2026-03-04T00:00:00Z","message":"bad ?","pod":"a/b"})"
            "\n");
}

}  // namespace
}  // namespace lifeboat
