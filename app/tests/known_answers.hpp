#pragma once

// For cases that are written in Python, with their answers.

#include <array>

#include "tests/test_shell.hpp"

namespace tensorop {

inline constexpr std::array every_back_end{
#ifdef TENSOROP_OPENCL
    "cl",
#endif
#ifdef TENSOROP_GLES
    "gles",
#endif
#ifdef TENSOROP_VULKAN
    "vk",
#endif
    "ref"};

// Defines what the cases are written with; `save` ends them.
inline constexpr const char* case_words = R"(
cases = []
def f(x, *shape): return np.array(x, 'f4').reshape(shape or np.shape(x))
def i(x, *shape): return np.array(x, 'i8').reshape(shape or np.shape(x))
def case(op, inputs, expect, **params):
    def saved(role, tensors):
        names = [None if t is None else f'{len(cases)}{role}{n}.npy' for n, t in enumerate(tensors)]
        for name, t in zip(names, tensors):
            if name: np.save(name, t)
        return names
    cases.append(dict(name=f'{op}-{len(cases)}', op=op, params=params, inputs=saved('in', inputs), expect=saved('out', expect)))
def save(): json.dump({'cases': cases}, open('cases.json', 'w'))
nan, inf = np.nan, np.inf
)";

inline void check_everywhere(const TestShell& shell, const std::string& cases) {
  shell.numpy(case_words + cases + "\nsave()");
  for (const char* device : every_back_end)
    shell.expect(fmt::format("tensorop test cases.json -d {}", device), 0, {"0 failed, 0 unsupported"});
}

}  // namespace tensorop
