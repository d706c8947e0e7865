#include "harness/models/node_filters.hpp"

#include <algorithm>

#include "harness/cases/case_file.hpp"
#include "tensor/text.hpp"

namespace tensorop {

bool passes_filters(std::span<const std::string> globs, const Node& node) {
  const auto passes = [&](const std::string& name) { return passes_filters(globs, name); };
  return passes(node.name) || (!node.module.empty() && passes(node.module)) ||
         std::ranges::any_of(node.members, passes);
}

NodeSet nodes_to_keep(const Model& model, std::span<const std::string> globs) {
  NodeSet kept;
  const std::vector<const Node*> nodes = all_nodes(model.graph);
  for (const std::string& glob : globs) {
    bool matches_any = false;
    for (const Node* node : nodes) {
      if (!passes_filters({&glob, 1}, *node) && !glob_matches(fold_name(glob), fold_name(node->op_type)) &&
          !glob_matches(glob, node->full_type()))
        continue;
      kept.insert(node);
      for (const auto& [name, graph] : node->graphs)
        std::ranges::copy(all_nodes(*graph), std::inserter(kept, kept.end()));
      matches_any = true;
    }
    if (!matches_any) {
      throw bad_input(
          "--keep {} matches no node, module or operator of {}; it must match a whole name, as '*norm*' does",
          shell_quoted(glob), model.path);
    }
  }
  return kept;
}

}  // namespace tensorop
