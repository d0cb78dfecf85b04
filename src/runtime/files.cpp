#include "runtime/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "runtime/non_copyable.hpp"

namespace lifeboat {

Result<std::string> read_file(const std::string& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    return fail("reading {}: {}", path, errno_text());
  }
  const OnExit close([descriptor] { ::close(descriptor); });
  std::string content;
  std::array<char, 4096> block{};
  while (content.size() <= max_file_bytes) {
    const auto count = ::read(descriptor, block.data(), block.size());
    if (count == 0) {
      return content;
    }
    if (count > 0) {
      content.append(block.data(), static_cast<std::size_t>(count));
    } else if (errno != EINTR) {
      return fail("reading {}: {}", path, errno_text());
    }
  }
  return fail("reading {}: it is larger than {} MiB", path, max_file_bytes >> 20U);
}

bool file_exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

Result<> replace_file(const std::string& path, std::string_view content) {
  std::error_code error;
  const std::string target = std::filesystem::canonical(path, error);
  std::string draft = target + ".XXXXXX";
  struct stat old{};
  const int descriptor = !error && ::stat(target.c_str(), &old) == 0 ? ::mkostemp(draft.data(), O_CLOEXEC) : -1;
  if (descriptor < 0) {
    return fail("writing {}: {}", path, errno_text());
  }
  const OnExit close([&] {
    ::close(descriptor);
    ::unlink(draft.c_str());
  });
  const bool is_written = ::write(descriptor, content.data(), content.size()) == std::ssize(content) &&
                          ::fchmod(descriptor, old.st_mode) == 0 && ::fsync(descriptor) == 0 &&
                          ::rename(draft.c_str(), target.c_str()) == 0;
  return is_written ? Result<>() : fail("writing {}: {}", path, errno_text());
}

std::string path_beside(const std::string& file, const std::string& path) {
  const auto slash = file.rfind('/');
  if (path.empty() || path.starts_with('/')) {
    return path;
  }
  return (slash == std::string::npos ? "./" : file.substr(0, slash + 1)) + path;
}

std::string errno_text() { return std::generic_category().message(errno); }

Environment Environment::of_this_process() {
  Environment environment;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const auto equals = text.find('='); equals != std::string_view::npos) {
      environment.variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return environment;
}

}  // namespace lifeboat
