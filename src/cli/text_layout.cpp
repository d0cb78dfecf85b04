#include "cli/text_layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "core/base/find.hpp"
#include "core/base/text.hpp"

namespace lifeboat::cli {
namespace {

constexpr std::size_t column_gap = 2;

struct Glyph {
  std::string bytes;
  Style style;
};

void add_glyphs(std::vector<Glyph>& glyphs, const Span& span) {
  const std::string text = without_controls(span.text);
  for (std::string_view rest = text; !rest.empty();) {
    const auto length =
        static_cast<std::size_t>(std::ranges::find_if_not(rest.substr(1), continues_character) - rest.begin());
    glyphs.push_back({.bytes = std::string(rest.substr(0, length)), .style = span.style});
    rest.remove_prefix(length);
  }
}

std::size_t width_of(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, continues_character));
}

std::string paint(std::span<const Glyph> glyphs, bool colour) {
  constexpr std::array<std::string_view, 6> codes = {"0", "0;1", "0;2", "0;31", "0;32", "0;33"};
  while (!glyphs.empty() && glyphs.back().bytes == " ") {
    glyphs = glyphs.first(glyphs.size() - 1);
  }
  std::string row;
  Style current = Style::Plain;
  const auto change_to = [&](Style style) {
    if (colour && current != style) {
      current = style;
      row += fmt::format("\x1b[{}m", codes.at(std::to_underlying(style)));
    }
  };
  for (const Glyph& glyph : glyphs) {
    change_to(glyph.style);
    row += glyph.bytes;
  }
  change_to(Style::Plain);
  return row;
}

}  // namespace

Line prose(std::string text, std::size_t indent, Style style) {
  return {.spans = {{.text = std::string(indent, ' ')}, {.text = std::move(text), .style = style}}, .hang = indent + 2};
}

std::vector<Span> heading(const std::vector<std::string>& titles) {
  return collect(titles, [](const std::string& title) { return Span{title, Style::Bold}; });
}

Lines table(const std::vector<std::vector<Span>>& rows, bool wraps) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], width_of(row[column].text) + column_gap);
    }
  }
  Lines lines;
  for (const auto& row : rows) {
    Line& line = lines.emplace_back();
    std::size_t last_starts = 0;
    for (std::size_t column = 0; column < row.size(); ++column) {
      line.spans.push_back(row[column]);
      if (column + 1 < row.size()) {
        line.spans.push_back({.text = std::string(widths[column] - width_of(row[column].text), ' ')});
        last_starts += widths[column];
      }
    }
    line.hang = wraps ? std::optional(last_starts) : std::nullopt;
  }
  return lines;
}

std::vector<std::string> lay_out(const Line& line, const Page& page) {
  std::vector<Glyph> glyphs;
  for (const Span& span : line.spans) {
    add_glyphs(glyphs, span);
  }
  std::span<const Glyph> rest = glyphs;
  if (!page.width || !line.hang) {
    return {paint(rest.first(page.clips ? std::min(rest.size(), page.width.value_or(rest.size())) : rest.size()),
                  page.colour)};
  }
  const std::size_t hang = *line.hang < *page.width * 2 / 3 ? *line.hang : 4;
  std::vector<std::string> rows;
  for (std::size_t indent = 0; !rest.empty() || rows.empty(); indent = hang) {
    const std::size_t room = std::max(*page.width, indent + 1) - indent;
    std::size_t taken = std::min(room, rest.size());
    while (taken > 0 && taken < rest.size() && rest[taken].bytes != " ") {
      --taken;
    }
    // A word that is longer than a row is broken.
    if (taken <= room / 4) {
      taken = std::min(room, rest.size());
    }
    rows.push_back(std::string(indent, ' ') + paint(rest.first(taken), page.colour));
    rest = rest.subspan(taken);
    rest = {std::ranges::find_if(rest, [](const Glyph& each) { return each.bytes != " "; }), rest.end()};
  }
  return rows;
}

std::string brief(Duration duration) {
  using std::chrono::floor;
  if (duration >= 48h) {
    const auto hours = floor<std::chrono::hours>(duration).count();
    return hours % 24 == 0 ? fmt::format("{}d", hours / 24) : fmt::format("{}d{}h", hours / 24, hours % 24);
  }
  return format_duration(duration >= 1h ? floor<std::chrono::minutes>(duration) : floor<Seconds>(duration));
}

}  // namespace lifeboat::cli
