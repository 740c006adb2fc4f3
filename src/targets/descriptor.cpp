#include "targets/descriptor.h"

#include <sys/socket.h>

#include <cerrno>
#include <system_error>

namespace kerf {

std::pair<Descriptor, Descriptor> socket_pair() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot open a socket pair");
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

bool read_all(int fd, void* into, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = read(fd, static_cast<char*>(into) + done, size - done);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

bool send_all(int fd, const void* from, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t count =
        send(fd, static_cast<const char*>(from) + done, size - done, MSG_NOSIGNAL);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

}  // namespace kerf
