#include "run/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <cmath>
#include <cstring>

namespace kerf {
namespace {

struct Header {
  uint64_t kind;
  uint64_t size;

  // So that a kernel's stray write does not pass for the start of a long message.
  uint64_t seal = ~size;
};

// More than the largest case and its results take. Anything longer is a process gone wrong.
uint64_t longest_message() { return 64 * element_limit(); }

}  // namespace

std::pair<Channel, Channel> Channel::pair() {
  auto [one, other] = socket_pair();
  return {Channel(std::move(one)), Channel(std::move(other))};
}

bool Channel::send(char kind, std::string_view body) const {
  const Header header{static_cast<uint8_t>(kind), body.size()};
  // A short message goes in one piece, so that the other side wakes once.
  char piece[4096];
  std::memcpy(piece, &header, sizeof header);
  const size_t first = body.copy(piece + sizeof header, sizeof piece - sizeof header);
  return send_all(fd(), piece, sizeof header + first) &&
         send_all(fd(), body.data() + first, body.size() - first);
}

std::optional<Message> Channel::receive() const {
  Header header{};
  if (!read_all(fd(), &header, sizeof header) || header.kind > UINT8_MAX ||
      header.size > longest_message() || header.seal != ~header.size) {
    return std::nullopt;
  }
  Message message{static_cast<char>(header.kind), std::string(header.size, '\0')};
  if (!read_all(fd(), message.body.data(), header.size)) return std::nullopt;
  return message;
}

void Channel::give_up_after(int seconds) const {
  const timeval limit{seconds, 0};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(fd(), SOL_SOCKET, option, &limit, sizeof limit);
}

bool Channel::is_open() const {
  int type = 0;
  socklen_t size = sizeof type;
  return getsockopt(fd(), SOL_SOCKET, SO_TYPE, &type, &size) == 0;
}

bool Channel::ready(double seconds) const {
  pollfd watched{fd(), POLLIN, 0};
  return poll(&watched, 1, static_cast<int>(std::ceil(seconds * 1000))) > 0;
}

}  // namespace kerf
