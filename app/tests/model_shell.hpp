#pragma once

#include "tests/test_shell.hpp"

namespace tensorop {

/// A shell that has testdata's small network, and can write other models.
class ModelShell : public TestShell {
 public:
  ModelShell() { expect("cp '" TENSOROP_SOURCE_FOLDER "'/testdata/{net.onnx,net_dump.npz,image.npy} .", 0); }

  /// Runs Python with all of scripts/models/onnx_writer.py. `chain(path, nodes, ...)` saves a model from the
  /// f32 input x to the output y.
  void onnx(const std::string& code) const {
    numpy("import sys; sys.dont_write_bytecode = True; sys.path.append('" TENSOROP_SOURCE_FOLDER
          R"(/scripts/models')
from onnx_writer import *
def chain(path, nodes, weights=(), shape=None, operator_set=18, functions=()):
    save(path, graph(nodes, [port('x', 'f4', shape)], [port('y')], weights), operator_set, functions)
)" + code);
  }

  /// Runs a model on the reference, and checks its only output. Each device is then held to the reference.
  void check_everywhere(const std::string& model_and_inputs, const std::string& values) const {
    check_output(model_and_inputs, values);
    expect("tensorop test " + model_and_inputs + " -d all", 0);
  }

  /// Runs a model on the reference, and checks its only output.
  void check_output(const std::string& model_and_inputs, const std::string& values) const {
    INFO(model_and_inputs);
    expect("tensorop run " + model_and_inputs + " -d ref -o y.npy", 0);
    numpy("np.testing.assert_allclose(np.load('y.npy'), " + values + ", rtol=1e-6, atol=1e-15)\n" +
          "assert np.load('y.npy').shape == np.shape(" + values + ")");
  }
};

}  // namespace tensorop
