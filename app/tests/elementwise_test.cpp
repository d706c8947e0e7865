#include "tests/test_shell.hpp"

namespace tensorop {
namespace {

// Answers worked out from the definitions, where a plausible implementation gives another.
TEST_CASE_FIXTURE(TestShell, "element-wise operators are exact at their edges") {
  numpy(R"(
cases = []
def case(name, op, inputs, expected, **params):
    tensor = lambda dtype, data: {'dtype': dtype, 'shape': [len(data)], 'data': data}
    cases.append({'name': name, 'op': op, 'params': params, 'inputs': [tensor(*each) for each in inputs],
                  'expect': [tensor(*expected)], 'rtol': 0, 'atol': 0})
tiny = 2.0**-149
case('f64 rounds once', 'cast', [('f64', [1 + 2**-11 + 2**-40, 1 + 2**-11, 1e300])], ('f16', [1 + 2**-10, 1, 'inf']), to='f16')
case('i64 rounds once', 'cast', [('i64', [2**60 + 2**52 + 1, -2**60 - 2**52])], ('bf16', [2.0**60 + 2**53, -2.0**60]), to='bf16')
case('i32 rounds once', 'cast', [('i32', [2**30 + 2**22 + 1, -2**31])], ('bf16', [2**30 + 2**23, -2**31]), to='bf16')
case('saturation', 'cast', [('f32', [4e9, 5e9, -1, 'nan'])], ('u32', [4 * 10**9, 2**32 - 1, 0, 0]), to='u32')
case('subnormals are kept', 'max', [('f32', [tiny, 'nan', 1, -tiny]), ('f32', [0]), ('f32', [-1]), ('f32', [2 * tiny, 1, 'nan', -1])],
     ('f32', [2 * tiny, 'nan', 'nan', 0]))
case('a subnormal is above 0', 'ceil', [('f32', [tiny, -tiny])], ('f32', [1, 0]))
case('a sum rounds once', 'sum', [('f16', [2048])] + [('f16', [0.25])] * 8, ('f16', [2050]))
case('integer powers', 'pow', [('i32', [3, -1, 2, 0, 7]), ('i32', [19, -3, -1, 0, 11])], ('i32', [3**19, -1, 0, 1, 7**11]))
case('roots', 'pow', [('i32', [9, 2401, 3, 10, 1001**2]), ('f32', [0.5, 0.25, 19, 0.5, 1.5])],
     ('i32', [3, 7, 3**19, 3, 1001**3]))
case('power 0', 'pow', [('f32', ['nan', -1, 0, -3]), ('i32', [0, 2**24 + 1, -1, 5])], ('f32', [1, -1, 'inf', -243]))
case('least by -1', 'div', [('i32', [-2**31, -7, 5]), ('i32', [-1, 2, 0])], ('i32', [-2**31, -3, 0]))
case('far remainder', 'mod', [('f32', [2.0**100, -5, -5]), ('f32', [7, 3, 'inf'])], ('f32', [2, 1, 'inf']))
case('limits', 'gelu', [('f16', ['-inf', 'inf', 'nan', -60000, 60000])], ('f16', [0, 'inf', 'nan', 0, 60000]))
case('alpha is not rounded', 'thresholded_relu', [('f16', [1, 'nan'])], ('f16', [1, 0]), alpha=0.9999)
case('wide move', 'where', [('bool', [1, 0]), ('i64', [2**62 + 1]), ('i64', [5, -2**62 - 1])], ('i64', [2**62 + 1, -2**62 - 1]))
# Quotients within two units of a tie.
scale = np.float32(0.0123)
ties = (np.arange(-120, 120, dtype='f4') + np.float32(0.5)) * scale
x = (ties.view('i4')[:, None] + np.arange(-2, 3, dtype='i4')).view('f4').ravel()
case('near ties', 'quantize_linear', [('f32', x.tolist()), ('f32', [float(scale)])],
     ('i8', np.rint(x / scale).astype(int).tolist()), output_dtype='i8')
json.dump({'cases': cases}, open('edges.json', 'w')))");
  expect("tensorop test edges.json -d ref -d cl", 0, {"16 passed"});
  expect("tensorop test edges.json -d gles --allow-unsupported", 0, {"15 passed"});
}

TEST_CASE_FIXTURE(TestShell, "element-wise operators refuse what they do not define") {
  const auto refused = [&](const std::string& call, const std::string& reason) {
    expect("tensorop run -d ref " + call, 2, {reason});
  };
  refused("sqrt rand:i32:3", "wanted one of f16");
  refused("sum rand:f32:3 rand:f32:3 rand:f16:3", "cast one first");
  refused("where rand:u8:3 rand:f32:3 rand:f32:3", "wanted bool");
  refused("prelu rand:f32:3 rand:f32:2x3", "broadcasts to the input's");
  refused("celu rand:f32:3 -p alpha=0", "'alpha' is 0");
  refused("clip rand:f32:3 -p min=nan", "wanted a number");
  refused("quantize_linear rand:f32:2x3 rand:f32:2", "3 as along axis 1");
  refused("quantize_linear rand:f32:3 rand:f32:1 rand:u8:1 -p output_dtype=i8", "the zero point's type");
  refused("dequantize_linear rand:u8:2x4 rand:f32:2x3 -p block_size=2", "wanted 2x2");
}

TEST_CASE_FIXTURE(TestShell, "the kernels' own functions are as accurate as docs/numerics.md says") {
  const std::string measure =
      "python '" TENSOROP_SOURCE_FOLDER "/scripts/numerics/measure_ulp.py' --program tensorop ";
  expect(measure + "-d gles --types f16,f32 --samples 100000 >gles.md\n" + measure +
             "-d cl --types f16 log tanh elu gelu softplus >cl.md",
         0);
  numpy("manual = '" TENSOROP_SOURCE_FOLDER R"(/docs/numerics.md'
def table(text):
    rows = [line.split('|')[1:-1] for line in text.splitlines() if line.startswith('| `')]
    return {name: [float(cell) for cell in cells] for name, *cells in rows}
promised = table(open(manual).read().split('## Worst error')[1])
gles, cl = table(open('gles.md').read()), table(open('cl.md').read())
assert gles.keys() == promised.keys() and len(cl) == 5
# The columns are 16 bits and f32 on PoCL, llvmpipe, and NVIDIA's OpenCL and GLES. Another sample of f32
# finds a slightly different worst.
for name, (f16, f32) in gles.items():
    assert f16 <= max(promised[name][2::4]), (name, f16)
    assert f32 <= 1.1 * max(promised[name][3::4]), (name, f32)
for name, (f16,) in cl.items():
    assert f16 <= max(promised[name][0::4]), (name, f16))");
}

}  // namespace
}  // namespace tensorop
