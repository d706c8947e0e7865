#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <new>

#include "cli/command_line.hpp"
#include "cli/help.hpp"
#include "cli/manual_page.hpp"
#include "harness/models/compilers.hpp"
#include "harness/selftest/probe_answers.hpp"
#include "io/files/signals.hpp"
#include "ops/registry.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

Error unknown_command(const std::string& word, const std::vector<Command>& commands) {
  for (const OperatorSchema& schema : all_operators()) {
    if (fold_name(schema.name) == fold_name(word)) {
      return bad_input("{0} is an operator, not a command; did you mean 'tensorop run {0} ...'?", word);
    }
  }
  if (word.starts_with('-'))
    return bad_input("a command is missing before {}; see 'tensorop --help'", printable(word));
  std::vector<std::string> names;
  names.reserve(commands.size());
  for (const Command& command : commands) names.push_back(command.name);
  return bad_input("unknown command '{}'; did you mean '{}'? See 'tensorop --help'", printable(word),
                   nearest_name(word, names));
}

ExitCode dispatch(std::vector<std::string> words) {
  const std::vector<Command> commands = all_commands();
  if (words.empty()) {
    print_program_help(Console(stderr), commands);
    return ExitCode::bad_input;
  }
  const Console console(stdout);
  if (words.front() == "--version") {
    console.line(version_line());
    return ExitCode::ok;
  }
  if (words.front() == "--man") {
    console.write(manual_page(commands));
    return ExitCode::ok;
  }
  if (words.front() == compiler_flag && words.size() == 2) {
    serve_compile_jobs(words.back());
    return ExitCode::ok;
  }
  if (words.front() == probe_flag && words.size() == 3) {
    serve_probe(words[1], words[2]);
    return ExitCode::ok;
  }
  if (words.front() == "help") words.front() = "--help";

  // Flags may come before the command.
  const auto last = words.front().starts_with('-') ? words.end() : words.begin() + 1;
  for (auto word = words.begin(); word != last; ++word) {
    const auto command = std::ranges::find(commands, *word, &Command::name);
    if (command == commands.end()) continue;
    words.erase(word);
    if (parse_command_line(*command, words)) return command->run();
    print_command_help(console, *command);
    return ExitCode::ok;
  }
  if (words.front() != "--help" && words.front() != "-h") throw unknown_command(words.front(), commands);
  print_program_help(console, commands);
  return ExitCode::ok;
}

void prepare_process() {
  report_crashes();
  // As errors of write(), a closed pipe and a file size limit get a message and a clean-up.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // Inherited as ignored, it would leave no status to wait for: of our own children, or of PoCL's linker.
  std::signal(SIGCHLD, SIG_DFL);
  // Every input and output of a concat or a split is open at once.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
#ifdef M_ARENA_MAX
  // Each thread's heap would reserve 64 MiB of a limited address space.
  if (rlimit space{}; getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY)
    mallopt(M_ARENA_MAX, 1);
#endif
  // Else a file that we open could take a closed stream's number, and messages would land in it.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

ExitCode run_and_report(int count, char** arguments) {
  try {
    return dispatch({arguments + std::min(count, 1), arguments + count});
  } catch (const Error& error) {
    if (*error.what() != '\0') print_error(error.what());
    return error.code();
  } catch (const std::bad_alloc&) {
    print_error("the host ran out of memory");
    return ExitCode::unsupported;
  } catch (const std::exception& error) {
    print_error(error.what());
    return ExitCode::system_failure;
  }
}

}  // namespace
}  // namespace tensorop

int main(int argc, char** argv) {
  tensorop::prepare_process();
  return static_cast<int>(tensorop::run_and_report(argc, argv));
}
