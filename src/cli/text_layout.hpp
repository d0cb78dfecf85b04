#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/time.hpp"

// Output has to read well on a narrow terminal and in a pipe, and holds text from other people that must not steer the
// terminal. So commands build styled lines, and only this lays them out.
namespace lifeboat::cli {

enum class Style : std::uint8_t { Plain, Bold, Dim, Red, Green, Yellow };

struct Span {
  std::string text;
  Style style = Style::Plain;

  bool operator==(const Span&) const = default;
};

struct Line {
  std::vector<Span> spans;
  // If set, the line is prose: on a terminal it is wrapped, and goes on this far in.
  std::optional<std::size_t> hang;

  bool operator==(const Line&) const = default;
};
using Lines = std::vector<Line>;

Line prose(std::string text, std::size_t indent = 0, Style style = Style::Plain);
// One line for each row, in columns. The last column is prose if `wraps`.
Lines table(const std::vector<std::vector<Span>>& rows, bool wraps = false);
std::vector<Span> heading(const std::vector<std::string>& titles);

struct Page {
  std::optional<std::size_t> width;  // None for a pipe, which gets each line whole.
  bool colour = false;
  bool clips = false;  // What is not prose is cut off at the width.
};

// The rows that the line takes. Control characters in its text are blanked, so that foreign text cannot steer a
// terminal.
std::vector<std::string> lay_out(const Line& line, const Page& page);

// "1m42s", "3h5m", "2d4h": no more than two units.
std::string brief(Duration duration);

}  // namespace lifeboat::cli
