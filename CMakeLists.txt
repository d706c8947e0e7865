cmake_minimum_required(VERSION 3.22)
project(
  tensorop
  VERSION 0.2.0
  DESCRIPTION "Run an ONNX model or a tensor operator on a GPU, time it and check it"
  LANGUAGES C CXX)

option(TENSOROP_OPENCL "Build the OpenCL back end" ON)
option(TENSOROP_GLES "Build the OpenGL ES back end" ON)
option(TENSOROP_VULKAN "Build the Vulkan back end" ON)
option(TENSOROP_TESTS "Build the unit and property tests" ON)
option(TENSOROP_WERROR "Treat compiler warnings as errors" OFF)
option(TENSOROP_FUZZ "Build the libFuzzer targets; needs Clang" OFF)
option(TENSOROP_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
# Most of a file's time goes to the libraries' templates, so a folder's files are compiled together.
option(CMAKE_UNITY_BUILD "Compile each target as one file" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0 CACHE STRING "Files in one compilation; 0 for all of a target")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# No contraction: the reference and rand: must give the same bits on every processor.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers -ffp-contract=off)
# Else a 32-bit program cannot reach beyond 2 GiB of a file.
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  add_compile_definitions(_FILE_OFFSET_BITS=64)
endif()
if(TENSOROP_WERROR)
  add_compile_options(-Werror)
endif()
if(TENSOROP_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -D_GLIBCXX_ASSERTIONS -g1)
  add_link_options(${sanitizers})
endif()
if(TENSOROP_FUZZ)
  set(sanitizers -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -D_GLIBCXX_ASSERTIONS -O1 -gline-tables-only)
  add_link_options(${sanitizers})
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
if(TENSOROP_TESTS)
  find_package(doctest REQUIRED)
endif()

include(cmake/layers.cmake)
set(product_layers tensor io backend reference plan families ops runtime model fusion editing harness/compare
                   harness/cases harness/execute harness/models harness/runners harness/porting harness/bench
                   harness/selftest)
# First, so that the longest compilation is not left to run alone at the end.
add_subdirectory(app)
foreach(layer ${product_layers})
  add_subdirectory(lib/${layer})
endforeach()
if(TENSOROP_TESTS)
  add_subdirectory(lib/testing/properties)
  add_subdirectory(lib/testing/kernel_checks)
  add_subdirectory(lib/testing/cost_model)
endif()
add_subdirectory(lib/testing/fuzz)
if(TENSOROP_TESTS)
  include(cmake/ctest.cmake)
endif()
include(cmake/packages.cmake)
