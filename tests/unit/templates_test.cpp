#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "compat/nth/templates/render.hpp"
#include "compat/nth/webhook_body.hpp"
#include "world.hpp"

namespace lifeboat::templates {
namespace {

std::string rendered(std::string_view text, Escaping escaping = Escaping::None, const std::string& description = "d") {
  DrainResult result{.node = {.name = "n"},
                     .notice = {.kind = NoticeKind::SpotInterruption, .deadline = t0 + 3h + 5min},
                     .pods = {"b", "a"}};
  result.node.labels.add("z", "1");
  result.node.labels.add("a.b/c", "2");
  json::object data = nth::webhook_data(result, {});
  data["Description"] = description;
  const auto rendered = render(text, data, escaping, t0);
  return rendered ? *rendered : "error: " + rendered.error().message;
}

TEST(Templates, RenderAsGoDoes) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"{{.Kind}} {{ .Pods }} {{ .NodeLabels }} {{.IsManaged}}", "SPOT_ITN [b a] map[a.b/c:2 z:1] true"},
      {"{{ .StartTime }}|{{ .EndTime }}|{{ .EndTime.IsZero }}",
       "2026-03-04 13:05:00 +0000 UTC|0001-01-01 00:00:00 +0000 UTC|true"},
      {R"({{ .StartTime.UTC.Format "Mon, _2 Jan 06 3:04PM Z07:00" }} {{ .StartTime.Unix }})",
       "Wed,  4 Mar 26 1:05PM Z 1772629500"},
      {R"({{ now | dateModify "-90m" | date "2006-01-02T15:04" }} {{ now.Year }})", "2026-03-04T08:30 2026"},
      {"a {{- /* }} */ -}} b {{- 3 -}} c {{-3}}", "ab3c -3"},
      {"{{ range $i, $p := .Pods }}{{ if $i }},{{ end }}{{ $p }}{{ . }}{{ $.NodeName }}{{ end }}", "bbn,aan"},
      {"{{ range $k, $v := .NodeLabels }}{{ $k }}={{ $v }};{{ end }}{{ range list }}x{{ else }}none{{ end }}",
       "a.b/c=2;z=1;none"},
      {R"({{ if eq .Kind "A" "B" }}1{{ else if and .Pods (not .Region) }}2{{ else }}3{{ end }})", "2"},
      {"{{ with .Region }}{{ . }}{{ else }}{{ .NodeName }}{{ end }}{{ with $x := .NodeLabels }}{{ .z }}{{ $x.z }}{{ .q "
       "}}{{ end }}",
       "n11<no value>"},
      {R"({{ $n := 0 }}{{ range .Pods }}{{ $n = add $n 2 }}{{ end }}{{ $n | printf "%03d|%-3s|%q%%" 7 "x" }})",
       R"(007|x  |"4"%)"},
      {R"({{ index .NodeLabels "a.b/c" }}{{ index .NodeLabels "no" | default "-" }}{{ slice .Kind 0 4 | lower | title }})",
       "2-Spot"},
      {R"({{ and .Region (index .Pods 9) }}{{ len .Pods | lt 1 }} {{ .Pods | sortAlpha | join "+" | upper | quote }})",
       R"(true "A+B")"},
      {R"({{ dict "t" .StartTime "p" .Pods | toJson }})", R"({"p":["b","a"],"t":"2026-03-04T13:05:00Z"})"},
      {R"({{ "aé" | trunc 2 }}|{{ "--x-" | trimAll "-" }}|{{ `a b` | urlquery }}|{{ "<&>" | html }}|{{ "a.b" | replace "." "::" }})",
       "a|x|a+b|&lt;&amp;&gt;|a::b"},
  };
  for (const auto& [text, wanted] : cases) {
    EXPECT_EQ(rendered(text), wanted) << text;
  }
}

TEST(Templates, RefuseWhatIsUnsupportedByNameAndPositionEvenInABranchThatIsNotTaken) {
  const std::vector<std::pair<std::string, const char*>> cases = {
      {"\n{{ if false }}{{ uuidv4 }}{{ end }}", R"(line 2, column 18: "uuidv4" is not supported)"},
      {"{{ if false }}{{ .Nodename }}{{ end }}", R"(column 19: there is no field or method "Nodename")"},
      {"{{ .StartTime.Sub }}", R"(no field or method "Sub")"},
      {R"({{ define "x" }})", R"("define" is not supported)"},
      {"{{ $x }}", "$x is not declared"},
      {"{{ upper 1 2 }}", "upper cannot take 2 arguments"},
      {"{{ if .Kind }}", "the block at line 1, column 4 has no end"},
      {"{{ end }}", "end closes nothing"},
      {"{{ .Kind", "not closed"},
      {"{{ 1.5 }}", "whole decimal numbers"},
      {"{{ " + std::string(5000, '('), "nested too deeply"},
      {R"({{ $s := "x" }}{{ range splitList "." (repeat 99 ".") }}{{ $s = cat $s $s }}{{ end }})", "too large"},
  };
  for (const auto& [text, cause] : cases) {
    EXPECT_TRUE(rendered(text).contains(cause)) << rendered(text);
  }
}

TEST(Templates, NoValueCanBreakOrExtendAJsonBody) {
  EXPECT_TRUE(rc::check([] {
    const auto text = *rc::gen::container<std::string>(rc::gen::elementOf(std::string("\"\\\n{}[],:a ")));
    const std::string body = rendered(
        R"({"a":"\"{{ .Description }}","b":{{ .Description }},"c":{{ toJson .Description }},"d":"{{ js .Description }}"})",
        Escaping::Json, text);
    RC_ASSERT(parse_json(body).value() ==
              json::value(json::object{{"a", "\"" + text}, {"b", text}, {"c", text}, {"d", text}}));
  }));
  EXPECT_EQ(rendered("a={{ .Description }}", Escaping::Form, "&b=1"), "a=%26b%3D1");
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
