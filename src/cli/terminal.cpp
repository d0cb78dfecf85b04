#include "cli/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "core/base/text.hpp"

namespace lifeboat::cli {
namespace {

winsize size_of(std::FILE* stream) {
  winsize size{};
  const bool known = ::ioctl(::fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 && size.ws_row > 0;
  return known ? size : winsize{.ws_row = 24, .ws_col = 80};
}

}  // namespace

Terminal::Terminal(const Environment& environment)
    : capable_(environment.get("TERM") != "dumb"),
      colour_(capable_ && environment.get("NO_COLOR").empty()),
      live_(capable_ && ::isatty(STDOUT_FILENO) == 1) {}

Page Terminal::page_of(std::FILE* stream) const {
  return ::isatty(::fileno(stream)) == 1 ? Page{.width = size_of(stream).ws_col, .colour = colour_} : Page{};
}

void Terminal::print_json(const json::value& value) {
  put(stdout, with_controls_escaped(to_json(value)));
  put(stdout, "\n");
}

void Terminal::show(Lines lines) {
  if (live_ && lines != live_part_) {
    live_part_ = std::move(lines);
    const std::string erased = erase_live_part();
    put(stdout, erased + draw_live_part());
  }
}

void Terminal::write(std::FILE* stream, const Lines& lines) {
  const Page page = page_of(stream);
  std::string text;
  for (const Line& line : lines) {
    for (const std::string& row : lay_out(line, page)) {
      text += row + "\n";
    }
  }
  put(stdout, erase_live_part());
  put(stream, text);
  put(stdout, draw_live_part());
}

std::string Terminal::erase_live_part() {
  const std::size_t rows = std::exchange(rows_drawn_, 0);
  return rows == 0 ? "" : fmt::format("\r\x1b[{}A\x1b[J", rows);
}

// It must fit the screen, or the cursor could not find its top again.
std::string Terminal::draw_live_part() {
  Page page = page_of(stdout);
  page.clips = true;
  std::vector<std::string> rows;
  for (const Line& line : live_part_) {
    append(rows, lay_out(line, page));
  }
  if (const std::size_t room = std::max<std::size_t>(size_of(stdout).ws_row, 3) - 1; rows.size() > room) {
    const std::size_t hidden = rows.size() - room + 1;
    rows.resize(room);
    rows.back() = fmt::format("and {} more lines", hidden);
  }
  rows_drawn_ = rows.size();
  std::string text;
  for (const std::string& row : rows) {
    text += row + "\n";
  }
  return text;
}

void Terminal::put(std::FILE* stream, const std::string& text) {
  const bool failed = std::fputs(text.c_str(), stream) < 0 || std::fflush(stream) != 0;
  broken_ = broken_ || (failed && stream == stdout);
}

}  // namespace lifeboat::cli
