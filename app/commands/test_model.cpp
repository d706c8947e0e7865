#include <algorithm>

#include "commands/test_arguments.hpp"
#include "harness/models/layer_tests.hpp"
#include "harness/models/model_setup.hpp"
#include "report/node_report.hpp"
#include "report/report.hpp"

namespace tensorop {
namespace {

/// An If, a Loop or a Scan that is selected brings its subgraphs' nodes.
void select_nodes(const Graph& graph, bool take_all, Selector& selector,
                  std::unordered_set<const Node*>& selected) {
  for (const Node& node : graph.nodes) {
    if (node.kind == Node::Kind::constant && node.unsupported.empty()) continue;
    const bool taken = take_all || selector.takes(node.name);
    if (taken) selected.insert(&node);
    for (const auto& [name, inner] : node.graphs) select_nodes(*inner, taken, selector, selected);
  }
}

std::unordered_set<const Node*> selected_nodes(const TestArguments& arguments, const Model& model) {
  std::unordered_set<const Node*> selected;
  Selector selector(arguments);
  select_nodes(model.graph, false, selector, selected);
  if (selected.empty() && arguments.filters.empty() && arguments.shard.count == 1)
    throw bad_input("{} has no node to test", model.path);
  if (selected.empty()) throw nothing_selected(arguments, all_nodes(model.graph).size());
  return selected;
}

/// A golden of a narrow type that its file does not name has its value's.
void adopt_types(const Model& model, const InferredShapes& shapes, NamedSources& goldens) {
  for (const auto& [node, call] : shapes.calls) {
    for (std::size_t i = 0; i < std::min(node->outputs.size(), call.operation.outputs.size()); ++i) {
      const auto golden =
          node->outputs[i] == no_slot ? goldens.end() : goldens.find(model.values[node->outputs[i]].name);
      if (golden != goldens.end()) golden->second = adopting(golden->second, call.operation.outputs[i].dtype);
    }
  }
}

}  // namespace

ExitCode test_model(const TestArguments& arguments) {
  refuse_with_model(arguments.golden.update, "--update");
  const Model model = load_model(arguments.paths.front());
  LayerOptions layers{arguments.golden.tolerance};
  std::vector<std::filesystem::path> files;
  if (arguments.expect.empty()) {
    require_runnable(model);
  } else {
    layers.goldens = open_named_tensors(arguments.expect, files, arguments.model.renames);
    require_some_golden(model, layers.goldens, arguments.expect, print_note);
  }
  const ModelInputs inputs = arguments.model.open(model, {arguments.paths.begin() + 1, arguments.paths.end()},
                                                  arguments.golden.seed, &layers.goldens);
  if (!arguments.expect.empty() && std::ranges::any_of(inputs.inputs, &ModelInputs::Input::drawn))
    print_note(fmt::format("{} lacks those inputs, so its values agree only if it was made from the same",
                           arguments.expect));
  if (!arguments.golden.fuse) layers.selected = selected_nodes(arguments, model);

  Devices devices(arguments.device.options);
  ModelSetup setup(model, inputs, arguments.device.choice(devices));
  adopt_types(model, setup.shapes(), layers.goldens);
  if (arguments.golden.fuse) {
    std::set<Slot> kept;
    for (const auto& [name, golden] : layers.goldens) {
      if (model.slots.contains(name)) kept.insert(model.slots.at(name));
    }
    setup.fuse(kept);
    layers.fused = &setup;
    layers.selected = selected_nodes(arguments, setup.model());
  }

  files.insert(files.end(), inputs.files.begin(), inputs.files.end());
  const FilesRead read(arguments.golden.force ? std::vector<std::filesystem::path>() : files);
  std::optional<OutputFile> junit;
  std::optional<FailureStore> failures;
  std::optional<SavedCases> saved;
  if (!arguments.junit.empty()) read.refuse_to_replace(junit.emplace(arguments.junit));
  if (!arguments.golden.save_failures.empty())
    layers.failures = &failures.emplace(arguments.golden.save_failures);
  if (!arguments.save_cases.empty()) {
    layers.saved_cases = &saved.emplace(arguments.save_cases);
    for (const OutputFile& file : saved->files()) {
      read.refuse_to_replace(file);
      if (std::error_code error; !arguments.golden.force && std::filesystem::exists(file.path(), error))
        throw bad_input("--save-cases would replace {}; name another folder, or give --force", file.path());
    }
  }

  Progress progress(!arguments.report.quiet);
  ModelOptions options = model_options(arguments.device, progress);
  options.kernels = arguments.golden.kernels;
  options.allow_unsupported = true;
  options.wanted = [selected = layers.selected](const Node& node) { return selected.contains(&node); };
  ModelRunner& runner = setup.start(options);
  const bool is_ref_alone = runner.targets().front().device == nullptr && runner.targets().size() == 1;
  if (arguments.expect.empty() && !saved && is_ref_alone)
    print_note("without --expect, a test on ref only shows that the nodes run");
  LayerTests tests(runner, setup.interpreter(), std::move(layers));
  std::vector<CaseResult> results = tests.run();
  progress.clear();
  if (results.empty())
    throw bad_input(
        "no node that --filter selects runs with these inputs: they lie in a branch that is not taken");

  for (CaseResult& result : results) {
    if (result.status == CaseStatus::failed) result.reproduce = reproduce_command(arguments, result);
  }
  if (const auto each = std::ssize(results) / std::ssize(runner.targets());
      !arguments.expect.empty() && tests.nodes_with_goldens() < each && !arguments.report.quiet) {
    print_note(fmt::format("{} has goldens for {} of the {}; the others are checked {}", arguments.expect,
                           tests.nodes_with_goldens(), counted(each, "node"),
                           is_ref_alone ? "only through the goldens that depend on them" : "against ref"));
  }
  TestLog log(report_console(junit && junit->is_standard_output()), arguments.report, results.size());
  log.add_nodes(results);
  std::vector<std::filesystem::path> written;
  if (saved) written.push_back(saved->commit());
  const ExitCode outcome = finish_tests(arguments, log, junit, written);
  // Beside another runtime's values, a node that refuses its inputs has found one of them wrong.
  return tests.met_bad_input() && arguments.expect.empty() ? ExitCode::bad_input : outcome;
}

}  // namespace tensorop
