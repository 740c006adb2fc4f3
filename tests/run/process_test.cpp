#include "run/process.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>

namespace kerf::test {
namespace {

// More than a socket holds.
std::string long_body() { return std::string(size_t{1} << 23U, 'x'); }

TEST(Process, LongMessageArrivesWhole) {
  const Process echo([](const Channel& parent) {
    if (const std::optional<Message> message = parent.receive()) parent.send('E', message->body);
  });
  ASSERT_TRUE(echo.channel().send('Q', long_body()));
  EXPECT_TRUE(echo.channel().receive().value_or(Message()).body == long_body());
}

TEST(Process, MessageIsGivenUpIfItsSenderDiesBesideADaemon) {
  const Process sender([](const Channel& parent) {
    if (fork() == 0) pause();
    parent.send('M', long_body());
  });
  ASSERT_TRUE(sender.channel().ready(600));
  kill(sender.pid(), SIGKILL);
  EXPECT_FALSE(sender.channel().receive());
}

TEST(Channel, MessageIsGivenUpIfNobodyReadsIt) {
  const auto [writer, idle] = Channel::pair();
  writer.give_up_after(1);
  EXPECT_FALSE(writer.send('M', long_body()));
}

}  // namespace
}  // namespace kerf::test
