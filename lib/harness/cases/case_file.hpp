#pragma once

#include <filesystem>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/cases/request.hpp"
#include "harness/compare/tolerance.hpp"

namespace tensorop {

struct Case {
  std::string name;
  std::filesystem::path file;
  Request request;                  ///< Its parameters are one JSON text; inline tensors are JSON texts too.
  std::vector<std::string> expect;  ///< Empty where the answer is the reference's.
  std::set<std::size_t>
      expected_inputs;  ///< Those of `expect` that are inputs too, which --update must keep.
  StatedTolerance tolerance;
  bool refused = false;
  std::vector<std::string> xfail;  ///< Device patterns.
  /// Why the case is malformed. If this is set, only `name` and `file` are of use.
  std::string error;
};

/// Throws where the text as a whole is no case file. A malformed case is returned with its `error`.
std::vector<Case> parse_cases(std::string_view text, const std::filesystem::path& file);

struct CaseSet {
  std::vector<Case> cases;
  /// Paths that could not be read as case files.
  struct BadFile {
    std::filesystem::path file;
    std::string error;
  };
  std::vector<BadFile> bad_files;
};

/// The cases of each file, and of every *.json below each folder that is meant as a case file, in a fixed
/// order. Reports have `cases` too, and are passed over.
CaseSet find_cases(std::span<const std::string> paths);

/// The case files, and every input, golden and parameter file that their cases name.
std::vector<std::filesystem::path> files_named(const CaseSet& found);

/// Whether a shell pattern matches the whole of `text`.
bool glob_matches(const std::string& pattern, const std::string& text);

/// As --filter decides: whether there is no filter, or one matches the name.
bool passes_filters(std::span<const std::string> filters, const std::string& name);

}  // namespace tensorop
