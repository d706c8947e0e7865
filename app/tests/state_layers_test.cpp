// The layers of linear-time language models, on values that can be worked out by hand.

#include "tests/test_shell.hpp"

namespace tensorop {
namespace {

void expect_on_every_device(const TestShell& shell, const std::string& call) {
  for (const std::string device : {"ref", "auto --verify"})
    shell.expect("tensorop run " + call + " -d " + device, 0);
}

TEST_CASE_FIXTURE(TestShell, "swiglu gates its second input by its first") {
  expect_on_every_device(*this, "swiglu [0,1,-200] [5,2,1] --expect [0,1.4621172,0]");
  expect("tensorop run swiglu [1,2] [1] -d ref", 2, {"one type and shape"});
}

TEST_CASE_FIXTURE(TestShell, "a causal convolution goes on from its state") {
  const std::string conv = "causal_conv_with_state [[[3]]] [[[100,10,1]]] ";
  expect_on_every_device(*this, conv + "[0.5] [[[1,2]]] --expect [[[123.5]]] --expect [[[2,3]]]");
  expect_on_every_device(*this, conv + "-p activation=silu --expect [[[2.8577224]]] --expect [[[0,3]]]");
  expect("tensorop run " + conv + "none [[[1]]] -d ref", 2, {"past_state is f32 1x1x1; wanted f32 1x1x2"});
}

TEST_CASE_FIXTURE(TestShell, "linear attention follows each of its rules") {
  const std::string call =
      "linear_attention -p q_num_heads=1 -p kv_num_heads=1 [[[1],[2]]] [[[1],[1]]] [[[4],[6]]] ";
  const std::string halves = "[[[-0.69314718],[-0.69314718]]] ";
  expect_on_every_device(*this, call + "-p update_rule=linear --expect [[[4],[20]]] --expect [[[[10]]]]");
  expect_on_every_device(*this, call + "[[[[8]]]] " + halves + "-p update_rule=gated --expect [[[8],[20]]]");
  expect_on_every_device(*this, call + "none none [[[0.5],[0.5]]] -p update_rule=delta --expect [[[2],[8]]]");
  expect_on_every_device(*this, call + "none " + halves + "[[[0.5],[0.5]]] -p scale=2 --expect [[[4],[14]]]");
  expect("tensorop run " + call + "-d ref", 2, {"gated_delta needs the input 'decay'"});
}

}  // namespace
}  // namespace tensorop
