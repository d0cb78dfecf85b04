#include "net/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "core/base/find.hpp"
#include "core/base/text.hpp"
#include "net/event_loop.hpp"
#include "runtime/task_group.hpp"

namespace lifeboat::net {
namespace {

constexpr std::size_t max_output_bytes = 1UZ << 20U;

class Pipe : NonCopyable {
 public:
  explicit Pipe(EventLoop& loop) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) == 0) {
      ::fcntl(ends[0], F_SETFL, O_NONBLOCK);
      reader_ = Descriptor::adopt(loop, ends[0]).value_or(nullptr);
      writer_ = ends[1];
    }
  }
  ~Pipe() { close_writer(); }

  [[nodiscard]] bool is_open() const { return reader_ != nullptr; }
  [[nodiscard]] int writer() const { return writer_; }
  [[nodiscard]] const std::string& content() const { return content_; }

  void close_writer() {
    if (writer_ >= 0) {
      ::close(std::exchange(writer_, -1));
    }
  }

  // Takes what is there, without waiting.
  void collect() {
    std::array<char, 4096> block{};
    for (ssize_t count = 1; count > 0 && content_.size() <= max_output_bytes;) {
      count = ::read(reader_->number(), block.data(), block.size());
      content_.append(block.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    }
  }

 private:
  std::unique_ptr<Descriptor> reader_;
  int writer_ = -1;
  std::string content_;
};

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  auto pointers = collect(texts, [&](std::string& text) { return text.data(); });
  pointers.push_back(nullptr);
  return pointers;
}

Result<pid_t> spawn(const std::string& path, Command command, const Pipe& output, const Pipe& errors) {
  command.arguments.insert(command.arguments.begin(), command.program);
  auto variables =
      collect(command.environment.variables, [](const auto& each) { return each.first + "=" + each.second; });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const bool is_attended = command.attendance != Attendance::None;
  if (command.attendance != Attendance::AtTerminal) {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  posix_spawn_file_actions_adddup2(&actions, output.writer(), STDOUT_FILENO);
  if (!is_attended) {
    posix_spawn_file_actions_adddup2(&actions, errors.writer(), STDERR_FILENO);
  }
  // In a process group of its own, its children can be killed with it, but it could not read from the terminal.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none_blocked;
  sigemptyset(&none_blocked);
  posix_spawnattr_setsigmask(&attributes, &none_blocked);
  posix_spawnattr_setflags(&attributes,
                           is_attended ? POSIX_SPAWN_SETSIGMASK : POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int error = posix_spawn(&child, path.c_str(), &actions, &attributes, pointers_to(command.arguments).data(),
                                pointers_to(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  return error == 0 ? Result<pid_t>(child) : fail("{}", errno_text());
}

// Polling is enough for a program that runs a few times an hour, and also serves one that leaves its pipes open.
Task<Result<std::string>> await_exit(Loop& loop, pid_t child, Pipe& output, Pipe& errors) {
  bool reaped = false;
  const OnExit kill([&] {
    if (!reaped) {
      ::kill(::getpgid(child) == child ? -child : child, SIGKILL);
      ::waitpid(child, nullptr, 0);
    }
  });
  int status = 0;
  while (!reaped) {
    co_await loop.sleep(5ms);
    reaped = ::waitpid(child, &status, WNOHANG) != 0;
    output.collect();
    errors.collect();
    if (output.content().size() > max_output_bytes) {
      co_return fail("it printed more than {} bytes", max_output_bytes);
    }
  }
  if (WIFSIGNALED(status)) {
    co_return fail("it was ended by signal {}", WTERMSIG(status));
  }
  if (WEXITSTATUS(status) != 0) {
    co_return fail("it exited with status {}{}{}", WEXITSTATUS(status), errors.content().empty() ? "" : ": ",
                   excerpt(errors.content()));
  }
  co_return output.content();
}

}  // namespace

std::optional<std::string> find_program(const std::string& program, const Environment& environment) {
  if (program.contains('/')) {
    return ::access(program.c_str(), X_OK) == 0 ? std::optional(program) : std::nullopt;
  }
  const std::string search_path = environment.get("PATH");
  for (const std::string_view folder : split(search_path, ':')) {
    if (std::string path = fmt::format("{}/{}", folder, program); ::access(path.c_str(), X_OK) == 0) {
      return path;
    }
  }
  return std::nullopt;
}

Task<Result<std::string>> run_process(EventLoop& loop, Command command) {
  const auto path = find_program(command.program, command.environment);
  Pipe output(loop);
  Pipe errors(loop);
  if (!path || !output.is_open() || !errors.is_open()) {
    co_return fail("{}", path ? errno_text() : "it was not found");
  }
  const auto child = spawn(*path, command, output, errors);
  CO_RETURN_IF_ERROR(child);
  output.close_writer();
  errors.close_writer();
  auto result = co_await within(loop, command.timeout, await_exit(loop, *child, output, errors));
  co_return result ? std::move(*result) : fail("it did not finish in {}", format_duration(command.timeout));
}

}  // namespace lifeboat::net
