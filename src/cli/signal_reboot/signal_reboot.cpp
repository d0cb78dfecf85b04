#include "cli/signal_reboot/signal_reboot.hpp"

#include "core/base/text.hpp"

namespace lifeboat::cli {
namespace {

// systemd's SIGRTMIN+5, for an orderly reboot. The number is the host's, whatever this binary's C library calls so.
constexpr int reboot_signal = 39;

}  // namespace

Result<std::string> reboot_if_on(std::string_view boot_id, const Init& init) {
  const std::string wanted = to_lower(trim(boot_id));
  const auto running = init.boot_id();
  RETURN_IF_ERROR_WHILE("reading the boot ID, which takes hostPID and SYS_PTRACE", running);
  const std::string current = to_lower(trim(*running));
  if (wanted.empty() || current != wanted) {
    return fmt::format("Not rebooting: the running boot is {}, and not {}", excerpt(current, 64), excerpt(wanted, 64));
  }
  RETURN_IF_ERROR_WHILE("asking init for a reboot, which takes hostPID and KILL", init.send(reboot_signal));
  return "Asked init to end the boot " + current;
}

}  // namespace lifeboat::cli
