#include <nlohmann/json.hpp>

#include "commands/compare_arguments.hpp"
#include "report/model_comparison_report.hpp"
#include "report/report.hpp"

namespace tensorop {

ExitCode compare_as_models(const CompareArguments& arguments) {
  refuse_with_model(!arguments.heatmap.empty(), "--heatmap");
  if (arguments.tolerance.any())
    throw bad_input("two models are judged by --min-snr, and not by a tolerance");
  const Model actual = load_model(arguments.actual);
  const Model expected = load_model(arguments.expected);
  require_runnable(actual);
  require_runnable(expected);
  InputRequest request = arguments.model.request(arguments.tensors, arguments.seed);
  request.converts = true;
  const ModelInputs given = ModelFlags::open(actual, request);
  const ModelInputs same = same_inputs(given, expected);
  std::vector<std::filesystem::path> files = given.files;
  files.insert(files.end(), expected.files.begin(), expected.files.end());
  std::optional<OutputFile> plot = open_report(arguments.plot, FilesRead(files));

  Devices devices(arguments.device.options);
  Progress progress(!arguments.report.quiet);
  const RunPlace place =
      place_on_one(arguments.device.choice(devices), model_options(arguments.device, progress));
  const JudgedModels judged{compare_models({actual, given}, {expected, same}, place),
                            arguments.min_snr.value_or(default_model_snr), arguments.common};
  progress.clear();
  if (plot) {
    plot->write(snr_svg(actual.path + " against " + expected.path, snr_of(judged), judged.min_snr));
    plot->commit();
  }
  const Console console = report_console(plot && plot->is_standard_output());
  if (arguments.report.json) {
    Json report = compared_json(judged);
    report["device"] = device_json(place.device.info);
    print_json(console, report);
  } else if (!arguments.report.quiet || !judged.match()) {
    print_compared(console, judged);
  }
  return judged.match() ? ExitCode::ok : ExitCode::mismatch;
}

}  // namespace tensorop
