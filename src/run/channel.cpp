#include "run/channel.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <cstring>
#include <system_error>

namespace kerf {
namespace {

struct Header {
  uint32_t kind;
  uint32_t size;
};

// More than the largest case and its results take. Anything longer is a process gone wrong.
constexpr uint32_t kLongestMessage = 1U << 30U;

bool read_all(int fd, void* into, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = read(fd, static_cast<char*>(into) + done, size - done);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

bool write_all(int fd, const void* from, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t count =
        send(fd, static_cast<const char*>(from) + done, size - done, MSG_NOSIGNAL);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

std::pair<Channel, Channel> Channel::pair() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot open a socket pair");
  }
  return {Channel(Descriptor(ends[0])), Channel(Descriptor(ends[1]))};
}

bool Channel::send(char kind, std::string_view body) const {
  const Header header{static_cast<uint8_t>(kind), static_cast<uint32_t>(body.size())};
  // A short message goes in one piece, so that the other side wakes once.
  char piece[4096];
  std::memcpy(piece, &header, sizeof header);
  const size_t first = body.copy(piece + sizeof header, sizeof piece - sizeof header);
  return write_all(fd(), piece, sizeof header + first) &&
         write_all(fd(), body.data() + first, body.size() - first);
}

std::optional<Message> Channel::receive() const {
  Header header{};
  if (!read_all(fd(), &header, sizeof header) || header.kind > UINT8_MAX ||
      header.size > kLongestMessage) {
    return std::nullopt;
  }
  Message message{static_cast<char>(header.kind), std::string(header.size, '\0')};
  if (!read_all(fd(), message.body.data(), header.size)) return std::nullopt;
  return message;
}

bool Channel::ready(double seconds) const {
  pollfd watched{fd(), POLLIN, 0};
  return poll(&watched, 1, static_cast<int>(std::ceil(seconds * 1000))) > 0;
}

}  // namespace kerf
