#include <unistd.h>

#include <csignal>

#include "cli/signal_reboot/signal_reboot.hpp"
#include "runtime/files.hpp"

namespace lifeboat::cli {
namespace {

Result<> signal_init(int signal) {
  if (::getpid() == 1) {
    return fail("this is process 1 itself");
  }
  return ::kill(1, signal) == 0 ? Result<>() : fail("{}", errno_text());
}

}  // namespace

// As init sees it, since a container can be shown another.
Init host_init() {
  return {.boot_id = [] { return read_file("/proc/1/root/proc/sys/kernel/random/boot_id"); }, .send = signal_init};
}

}  // namespace lifeboat::cli
