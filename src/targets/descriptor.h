#pragma once

#include <unistd.h>

#include <utility>

namespace kerf {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() {
    if (fd_ >= 0) close(fd_);
  }

  int get() const { return fd_; }

 private:
  int fd_;
};

// The two ends of a Unix stream socket. Throws std::system_error.
std::pair<Descriptor, Descriptor> socket_pair();

// False if the other end has gone first. Safe in a signal handler.
bool read_all(int fd, void* into, size_t size);
bool send_all(int fd, const void* from, size_t size);

}  // namespace kerf
