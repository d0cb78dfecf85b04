#pragma once

#include <cstddef>
#include <cstdio>
#include <string>

#include "cli/text_layout.hpp"
#include "runtime/files.hpp"
#include "runtime/json.hpp"
#include "runtime/non_copyable.hpp"

namespace lifeboat::cli {

// Standard output and error. On a terminal, a live part below all that has been printed is redrawn in place.
class Terminal : NonCopyable {
 public:
  explicit Terminal(const Environment& environment);

  [[nodiscard]] bool is_live() const { return live_; }
  // Whoever read the output has gone.
  [[nodiscard]] bool is_broken() const { return broken_; }

  void print(const Lines& lines) { write(stdout, lines); }
  void complain(const Lines& lines) { write(stderr, lines); }
  void print_json(const json::value& value);
  // Replaces the live part.
  void show(Lines lines);

 private:
  [[nodiscard]] Page page_of(std::FILE* stream) const;
  void write(std::FILE* stream, const Lines& lines);
  std::string erase_live_part();
  std::string draw_live_part();
  void put(std::FILE* stream, const std::string& text);

  bool capable_;
  bool colour_;
  bool live_;
  bool broken_ = false;
  Lines live_part_;
  std::size_t rows_drawn_ = 0;
};

}  // namespace lifeboat::cli
