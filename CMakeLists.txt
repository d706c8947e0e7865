cmake_minimum_required(VERSION 3.22)
project(tensorop VERSION 0.1.0 LANGUAGES C CXX)

option(TENSOROP_OPENCL "Build the OpenCL back end" ON)
option(TENSOROP_GLES "Build the OpenGL ES back end" ON)
option(TENSOROP_TESTS "Build the unit and property tests" ON)
option(TENSOROP_WERROR "Treat compiler warnings as errors" OFF)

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
if(TENSOROP_WERROR)
  add_compile_options(-Werror)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

include(cmake/layers.cmake)
foreach(layer tensor io backend reference families ops runtime harness bench properties)
  add_subdirectory(lib/${layer})
endforeach()
add_subdirectory(app)
