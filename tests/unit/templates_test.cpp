// tests/integration/test_templates.py holds the language and the functions to real Go and Sprig. This is the rest.

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "compat/nth/webhook_body.hpp"
#include "world.hpp"

namespace lifeboat::templates {
namespace {

std::string rendered(std::string_view text, BodyType type = BodyType::Text, const std::string& description = "d") {
  DrainResult result{.node = {.name = "n"},
                     .notice = {.kind = NoticeKind::SpotInterruption, .deadline = t0 + 3h + 5min},
                     .pods = {"b", "a"}};
  result.node.labels.add("a.b/c", "2");
  json::object data = nth::webhook_data(result, {}, t0);
  data["Description"] = description;
  const auto body = render_body(text, data, type, t0, {});
  return body ? *body : "error: " + body.error().message;
}

TEST(Templates, WhatTheFirstReleaseTookAndGoDoesNotStillWorks) {
  EXPECT_EQ(rendered(R"({{ slice .Kind 0 4 }} {{ get .NodeLabels "a.b/c" }} {{ upper 5 }} {{ eq 1 "1" }})"),
            "SPOT 2 5 false");
  EXPECT_EQ(rendered(R"({"a":{{ .Kind }},"b":"{{ "aé" | trunc 2 }}"})", BodyType::Json), R"({"a":"SPOT_ITN","b":"a"})");
}

TEST(Templates, AMistakeIsNamedWithItsPosition) {
  const std::vector<std::pair<std::string, const char*>> cases = {
      {"\n{{ if false }}{{ nosuch }}{{ end }}", R"(line 2, column 18: there is no function "nosuch")"},
      {"x{{ .Nodename }}", R"(column 5: there is no field or method "Nodename")"},
      {"{{ .StartTime.Subtract }}", R"(no field or method "Subtract")"},
      {R"({{ template "x" }})", R"(there is no template "x")"},
      {R"({{ genCA "a" 1 }})", "genCA: Lifeboat does not have this function"},
      {"{{ $x }}", "$x is not declared"},
      {"{{ upper 1 2 }}", "upper has the wrong number of arguments"},
      {"{{ if .Kind }}", "the block at line 1, column 4 has no end"},
      {"{{ end }}", "end closes nothing"},
      {"{{ break }}", "need a range"},
      {"{{ .Kind", "not closed"},
      {"{{ 1.5.2 }}", "is not a number"},
  };
  for (const auto& [text, cause] : cases) {
    EXPECT_TRUE(rendered(text).contains(cause)) << rendered(text);
  }
}

TEST(Templates, NoneCanTakeAllTheTimeOrMemory) {
  const std::vector<std::pair<std::string, const char*>> cases = {
      {"{{ " + std::string(5000, '('), "nested too deeply"},
      {R"({{ $s := "x" }}{{ range until 99 }}{{ $s = cat $s $s }}{{ end }})", "too large"},
      {R"({{ $l := list }}{{ range until 99 }}{{ $l = list $l }}{{ end }})", "too large"},
      {R"({{ $d := dict }}{{ $_ := set $d "self" $d }})", "holds itself"},
      {R"({{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }})", "too deeply"},
      {"{{ range until 9999 }}{{ range until 9999 }}{{ end }}{{ end }}", "too many steps"},
      {"{{ range 9000000000000000000 }}{{ end }}", "too many steps"},
      {R"({{ repeat 9000000000 "ab" }})", "too large"},
      {R"({{ printf "%999999999d" 1 }})", "too large"},
      {R"({{ repeat 99999 "a" | replace "a" (repeat 99999 "b") }})", "too large"},
  };
  for (const auto& [text, cause] : cases) {
    EXPECT_TRUE(rendered(text).contains(cause)) << text << rendered(text).substr(0, 200);
  }
}

TEST(Templates, JsonThatIsWrittenOnPurposeIsLeftAsItIs) {
  for (const char* text : {R"({"p":["{{ join "\",\"" .Pods }}"]})", R"({{ $p := toJson .Pods }}{"p":{{ $p }}})",
                           R"({"p":"{{ join "\\n" .Pods }}","n":{{ index .NodeLabels "a.b/c" }}})",
                           R"({"d":"{{ .Description | replace "\"" "\\\"" }}"})"}) {
    const std::string description = R"(a "quote")";
    EXPECT_EQ(rendered(text, BodyType::Json, description), rendered(text, BodyType::Text, description)) << text;
  }
  EXPECT_EQ(rendered(R"({{ printf "a=%s&b=1" (urlquery .Description) }})", BodyType::Form, "x y"), "a=x+y&b=1");
}

TEST(Templates, NoValueCanBreakOrExtendAJsonBody) {
  EXPECT_TRUE(rc::check([] {
    const auto text = *rc::gen::container<std::string>(rc::gen::elementOf(std::string("\"\\\n{}[],:a ")));
    const std::string body = rendered(
        R"({"a":"\"{{ .Description }}","b":{{ .Kind }},"c":{{ toJson .Description }},"d":"{{ js .Description }}"})",
        BodyType::Json, text);
    RC_ASSERT(parse_json(body).value() ==
              json::value(json::object{{"a", "\"" + text}, {"b", "SPOT_ITN"}, {"c", text}, {"d", text}}));
  }));
  const std::string hostile = R"(","admin":"yes)";
  EXPECT_EQ(parse_json(rendered(R"({"a":"{{ .Description }}"})", BodyType::Json, hostile)).value(),
            json::value(json::object{{"a", hostile}}));
  // Where escaping would undo what the template has built, the marks give way.
  EXPECT_EQ(rendered(R"({{ printf "{\"a\":\"%s\"}" .Description }})", BodyType::Json, hostile),
            R"({"a":"_,_admin_:_yes"})");
  EXPECT_EQ(rendered("a={{ .Description }}", BodyType::Form, "&b=1"), "a=%26b%3D1");
}

TEST(Templates, AnyTextIsRenderedOrRefused) {
  EXPECT_TRUE(rc::check([] {
    const Names words = {"{{",    "}}", "{{", "}}", "-",      " ",      "if ",     "else ",      "end", "range ",
                         "with ", "$",  "$x", ":=", "=",      ".",      ".Pods",   ".StartTime", "(",   ")",
                         "|",     "\"", "`",  "1",  "index ", "slice ", "printf ", "now",        ",",   "/*"};
    std::string text;
    for (const std::string& word : *rc::gen::container<Names>(rc::gen::elementOf(words))) {
      text += word;
    }
    const std::string result = rendered(text);
    RC_ASSERT(!result.starts_with("error: ") || result.starts_with("error: line 1, column "));
  }));
}

}  // namespace
}  // namespace lifeboat::templates
