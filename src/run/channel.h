#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "targets/descriptor.h"
#include "tensor/wire.h"

namespace kerf {

struct Message {
  char kind;
  std::string body;
};

// One end of a two-way stream of messages between two of kerf's processes.
class Channel {
 public:
  explicit Channel(Descriptor socket = Descriptor()) : socket_(std::move(socket)) {}
  static std::pair<Channel, Channel> pair();

  int fd() const { return socket_.get(); }
  // False if the other end has gone. Safe in a signal handler.
  bool send(char kind, std::string_view body = {}) const;
  template <class... Values>
  bool send_values(char kind, const Values&... values) const {
    WireWriter writer;
    writer(values...);
    return send(kind, writer.bytes());
  }
  // Waits for a message. Nothing if the other end has gone.
  std::optional<Message> receive() const;
  // From now on the other end counts as gone if it leaves send() or receive() waiting so long.
  void give_up_after(int seconds) const;
  // Whether receive() would return at once. A signal cuts the wait short.
  bool ready(double seconds) const;
  // False if something else in this process has closed this end.
  bool is_open() const;

 private:
  Descriptor socket_;
};

}  // namespace kerf
