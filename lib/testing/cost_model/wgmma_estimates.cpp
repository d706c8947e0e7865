// Evaluates gemm_wgmma's cost model for a fit. It reads a line "CALL;CANDIDATE;COMPUTE_UNITS" for each
// timing, and then an empty one. It answers each later line, of the constants in WgmmaCosts' order, with a
// line of the estimated microseconds.

#include <fmt/ranges.h>

#include <bit>
#include <iostream>
#include <sstream>

#include "families/gemm/wgmma.hpp"
#include "harness/cases/request.hpp"
#include "runtime/candidates.hpp"

namespace tensorop {
namespace {

struct Timed {
  std::vector<Contraction> gemms;
  GemmWgmma tiling;
  Features features;
};

Contraction contraction_in(const std::string& call) {
  for (const Step& step : open_request(request_from_words(call, 1)).operation.lower().steps) {
    if (const auto* product = step.problem.as<MatMulProblem>())
      return with_merged_batch(contraction_of(*product));
    if (const auto* conv = step.problem.as<ConvProblem>()) return contraction_of(*conv);
  }
  throw bad_input("{} is no product or convolution", call);
}

Timed parse_timed(const std::string& line) {
  std::istringstream fields(line);
  std::string call;
  std::string candidate;
  Timed timed;
  std::getline(fields, call, ';');
  std::getline(fields, candidate, ';');
  fields >> timed.features.compute_units;
  timed.tiling = parse_candidate(candidate).value_or(Candidate()).at(0).as<GemmWgmma>();
  timed.gemms = strided_views(contraction_in(call), {static_cast<Packing>(timed.tiling.pack_a),
                                                     static_cast<Packing>(timed.tiling.pack_b)});
  return timed;
}

void serve() {
  std::vector<Timed> all;
  std::string line;
  while (std::getline(std::cin, line) && !line.empty()) all.push_back(parse_timed(line));
  while (std::getline(std::cin, line)) {
    std::istringstream numbers(line);
    std::array<double, sizeof(WgmmaCosts) / sizeof(double)> constants{};
    for (double& constant : constants) numbers >> constant;
    if (!numbers || !(numbers >> std::ws).eof())
      throw bad_input("the model has {} constants", constants.size());
    std::vector<double> estimates;
    estimates.reserve(all.size());
    for (const auto& [gemms, tiling, features] : all)
      estimates.push_back(estimated_time(gemms, tiling, features, std::bit_cast<WgmmaCosts>(constants)));
    std::cout << fmt::format("{}\n", fmt::join(estimates, " ")) << std::flush;
  }
}

}  // namespace
}  // namespace tensorop

int main() try { tensorop::serve(); } catch (const std::exception& error) {
  std::cerr << "wgmma_estimates: " << error.what() << '\n';
  return 2;
}
