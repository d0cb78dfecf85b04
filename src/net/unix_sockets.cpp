#include <seccomp.h>
#include <sys/socket.h>

#include <cerrno>
#include <memory>
#include <system_error>

#include "net/socket.hpp"

namespace lifeboat::net {

Result<> renounce_unix_sockets() {
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(seccomp_init(SCMP_ACT_ALLOW), seccomp_release);
  // The kernel reads only the lower half of the argument.
  const scmp_arg_cmp is_unix{.arg = 0, .op = SCMP_CMP_MASKED_EQ, .datum_a = 0xFFFFFFFF, .datum_b = AF_UNIX};
  int status = filter ? 0 : -ENOMEM;
  const auto refuse = [&](int call, unsigned conditions) {
    if (status == 0) {
      status = seccomp_rule_add_array(filter.get(), SCMP_ACT_ERRNO(EACCES), call, conditions, &is_unix);
    }
  };
  refuse(SCMP_SYS(socket), 1);
  refuse(SCMP_SYS(socketpair), 1);      // One of a datagram pair can send to any path.
  refuse(SCMP_SYS(io_uring_setup), 0);  // A ring can make sockets with no further system call.
  if (status == 0) {
    status = seccomp_load(filter.get());
  }
  return status == 0 ? Result<>() : fail("loading a seccomp filter: {}", std::generic_category().message(-status));
}

}  // namespace lifeboat::net
