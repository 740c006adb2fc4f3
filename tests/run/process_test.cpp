#include "run/process.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include "run/process_tree.h"
#include "store/files.h"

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

// gVisor lists each thread of a child, whose memory must count once.
TEST(Process, ThreadsAmongTheChildrenAreLeftOut) {
  const ScratchFolder proc;
  const auto put = [&](const char* name, const char* text) {
    std::filesystem::create_directories((proc.path() / name).parent_path());
    std::ofstream(proc.path() / name) << text;
  };
  put("1/task/1/children", "20 21 22 ");
  put("1/task/2/children", "20 ");
  for (const char* thread : {"20/status", "21/status", "22/status"})
    put(thread, "Name:\tk\nTgid:\t20\n");
  put("20/stat", "20 (k) S 1 0 0 0 0 0");
  EXPECT_EQ(children_of(1, proc.path()), std::vector<pid_t>{20});
}

}  // namespace
}  // namespace kerf::test
