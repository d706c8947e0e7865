// Runs the examples in the manual, each page in a folder of its own.
//
// A command is a line of an `sh` block, and must exit with 0 unless it ends in "# exits N". A block after
// "Save this as `FILE`:" is written there, and one after "<!-- not run: REASON -->" is left out.

#include <regex>
#include <utility>

#include "tests/test_shell.hpp"

namespace tensorop {
namespace {

// Stands in for the page that dumps these from PyTorch.
constexpr const char* pool_dump = R"(
import os
x = np.random.default_rng(0).normal(size=(1, 8, 32, 32)).astype('f4')
windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), (2, 3))
os.makedirs('goldens')
np.savez('goldens/pool.npz', x=x, y=windows[:, :, ::2, ::2].mean((4, 5))))";

void run_command(const TestShell& shell, const std::string& command) {
  static const std::regex exits(R"(# exits (\d)\s*$)");
  std::smatch stated;
  // The wrapper would build the checkout that is being tested.
  const std::string script = std::regex_replace(command, std::regex("scripts/tensorop"), "tensorop");
  // A busy machine must not close the gate, so that exit 1 can only mean a wrong result.
  const std::string gate = " --max-slowdown 100000%";
  shell.expect(command.find("--baseline") == std::string::npos
                   ? script
                   : std::regex_replace(script, std::regex(" --max-slowdown \\S+"), "") + gate,
               std::regex_search(command, stated, exits) ? std::stoi(stated[1]) : 0);
}

/// Returns how many commands it ran.
int run_page(const std::filesystem::path& page) {
  INFO(page.string());
  const TestShell shell;
  shell.expect("ln -s '" TENSOROP_SOURCE_FOLDER "'/{testdata,cl,portable} .", 0);
  if (page.filename() == "golden-files.md") shell.numpy(pool_dump);
  const std::regex save("Save this as `(.+)`:$");
  std::ifstream text(page);
  std::string before;
  int commands = 0;
  for (std::string line; std::getline(text, line);) {
    if (!line.starts_with("```")) {
      if (!line.empty()) before = line;
      continue;
    }
    const bool runs = line == "```sh" && !before.starts_with("<!-- not run: ");
    std::string held;
    while (std::getline(text, line) && line != "```") {
      held += (held.empty() ? "" : "\n") + line;
      if (!runs || line.ends_with('|') || line.ends_with('\\')) continue;
      run_command(shell, std::exchange(held, ""));
      ++commands;
    }
    if (std::smatch file; std::regex_search(before, file, save)) shell.write(file[1], held);
    before.clear();
  }
  return commands;
}

TEST_CASE("the manual's examples run as written" * doctest::test_suite("manual")) {
  const std::filesystem::path root = TENSOROP_SOURCE_FOLDER;
  CHECK(run_page(root / "README.md") > 0);
  int commands = 0;
  for (const auto& entry : std::filesystem::directory_iterator(root / "docs")) {
    // Another test runs the example of each operator.
    if (entry.path().extension() == ".md" && entry.path().filename() != "operator-reference.md") {
      commands += run_page(entry.path());
    }
  }
  CHECK(commands > 20);
}

}  // namespace
}  // namespace tensorop
