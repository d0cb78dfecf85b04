#include "report/console.hpp"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <climits>

namespace lifeboat::report {
namespace {

constexpr std::size_t max_unsent_bytes = 1UZ << 20U;

}  // namespace

Console::Console(Loop& loop, Level threshold, bool as_json)
    : loop_(loop),
      threshold_(threshold),
      as_json_(as_json),
      output_{.descriptor = STDOUT_FILENO},
      errors_{.descriptor = STDERR_FILENO} {}

Console::~Console() {
  flush(output_, 200ms);
  flush(errors_, 200ms);
}

Log Console::log() { return Log(std::bind_front(&Console::write, this)); }

void Console::write(Level level, std::string_view message, const Fields& fields) {
  if (level < threshold_) {
    return;
  }
  Stream& stream = as_json_ || level >= Level::Warning ? errors_ : output_;
  if (stream.unsent.size() < max_unsent_bytes) {
    stream.unsent += (as_json_ ? json_line : text_line)(loop_.wall_time(), level, message, fields);
  } else {
    ++stream.dropped;
  }
  if ((!flush(stream, 0ms) || stream.dropped > 0) && tasks_.size() == 0) {
    tasks_.spawn(flush_when_possible());
  }
}

// The descriptor is shared with other processes, so it cannot be made non-blocking. But a pipe that polls as writable
// takes PIPE_BUF bytes at once. Returns whether all is out.
bool Console::flush(Stream& stream, Duration timeout) {
  pollfd probe{.fd = stream.descriptor, .events = POLLOUT};
  while (!stream.unsent.empty() && poll(&probe, 1, static_cast<int>(timeout.count())) > 0) {
    const std::string_view most = std::string_view(stream.unsent).substr(0, PIPE_BUF);
    const std::size_t whole_lines = most.rfind('\n') + 1;
    const ssize_t written =
        ::write(stream.descriptor, stream.unsent.data(), whole_lines > 0 ? whole_lines : most.size());
    if (written < 0 && (errno == EAGAIN || errno == EINTR)) {
      break;
    }
    // There is nowhere to report that logging failed.
    stream.unsent.erase(0, written < 0 ? std::string::npos : static_cast<std::size_t>(written));
  }
  return stream.unsent.empty();
}

Task<> Console::flush_when_possible() {
  while (output_.unsent.size() + output_.dropped + errors_.unsent.size() + errors_.dropped > 0) {
    co_await loop_.sleep(20ms);
    for (Stream* stream : {&output_, &errors_}) {
      if (flush(*stream, 0ms) && stream->dropped > 0) {
        errors_.unsent += (as_json_ ? json_line : text_line)(loop_.wall_time(), Level::Warning,
                                                             "Dropped log lines, which nobody was reading",
                                                             {{"lines", std::to_string(stream->dropped)}});
        stream->dropped = 0;
      }
    }
  }
}

}  // namespace lifeboat::report
