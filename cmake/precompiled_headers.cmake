# The libraries' headers take longer to parse than most of our files, so they are compiled once: for the
# program, and at -O0 for the tests. A compiler cache does better without that.
if(CMAKE_CXX_COMPILER_LAUNCHER OR TENSOROP_FUZZ)
  set(precompile OFF)
else()
  set(precompile ON)
endif()
option(TENSOROP_PRECOMPILE "Precompile the libraries' headers" ${precompile})

function(tensorop_reuse_headers target headers)
  if(TENSOROP_PRECOMPILE)
    target_precompile_headers(${target} REUSE_FROM ${headers})
  endif()
endfunction()

if(NOT TENSOROP_PRECOMPILE)
  return()
endif()

function(tensorop_precompile name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${PROJECT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
  target_precompile_headers(
    ${name} PRIVATE <algorithm> <cmath> <filesystem> <fstream> <functional> <map> <memory> <numeric> <optional> <set>
    <span> <sstream> <variant> <fmt/format.h> <nlohmann/json.hpp> ${ARGN})
endfunction()

tensorop_precompile(tensorop_headers)
if(TENSOROP_TESTS)
  tensorop_precompile(tensorop_test_headers <doctest/doctest.h>)
  target_compile_options(tensorop_test_headers PRIVATE -O0)
  target_link_libraries(tensorop_test_headers PRIVATE doctest::doctest)
endif()
