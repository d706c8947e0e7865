#include "io/files/child_process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

namespace tensorop {
namespace {

std::vector<std::string> copy_of_environment() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

// Taken before any driver is loaded. Some OpenCL loaders cut OCL_ICD_FILENAMES apart where it lies, and a
// child would then find only the first driver.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization): without memory nothing could run anyway.
const std::vector<std::string> first_environment = copy_of_environment();

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

pid_t start_child(const std::string& program, std::vector<std::string> words, const Descriptor& channel) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, channel.get(), STDIN_FILENO);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_WRONLY, 0);
  words.insert(words.begin(), "tensorop");
  std::vector<std::string> environment = first_environment;
  pid_t process = 0;
  const int failure = posix_spawn(&process, program.c_str(), &actions, nullptr, pointers_to(words).data(),
                                  pointers_to(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  return failure == 0 ? process : 0;
}

void end_child(pid_t child) {
  kill(child, SIGKILL);
  for (int tries = 0; tries < 500 && waitpid(child, nullptr, WNOHANG) == 0; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

}  // namespace tensorop
