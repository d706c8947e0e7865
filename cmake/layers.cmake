# One static library for each layer of lib/, and one test program for all their *_test.cpp files.

# Few files are told which APIs are built, so that leaving one out recompiles little.
set(api_definitions $<$<BOOL:${TENSOROP_OPENCL}>:TENSOROP_OPENCL> $<$<BOOL:${TENSOROP_GLES}>:TENSOROP_GLES>
                    $<$<BOOL:${TENSOROP_VULKAN}>:TENSOROP_VULKAN>)

# tensorop_precompile(NAME) makes a target whose precompiled headers others reuse.
function(tensorop_precompile name)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
  add_library(${name} OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
  target_link_libraries(${name} PRIVATE fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
  target_precompile_headers(${name} PRIVATE <algorithm> <cmath> <filesystem> <fstream> <functional> <mutex> <set>
                            <sstream> <fmt/format.h> <fmt/ranges.h> <nlohmann/json.hpp>)
endfunction()
tensorop_precompile(tensorop_headers)

if(TENSOROP_TESTS)
  tensorop_precompile(tensorop_test_headers)
  target_compile_options(tensorop_test_headers PRIVATE -O0)
  add_executable(tensorop_tests ${PROJECT_SOURCE_DIR}/lib/testing/support/test_main.cpp)
  target_compile_options(tensorop_tests PRIVATE -O0)
  target_link_libraries(tensorop_tests PRIVATE doctest::doctest)
  # The linker keeps the first copy of an inline function, and the reference is slow with the tests' unoptimised ones.
  target_sources(tensorop_tests PRIVATE $<TARGET_OBJECTS:tensorop_reference> $<TARGET_OBJECTS:tensorop_compare>)
endif()

# Tests take longer to optimise than to run.
function(tensorop_compile_as_tests target)
  target_compile_options(${target} PRIVATE -O0)
  target_precompile_headers(${target} REUSE_FROM tensorop_test_headers)
endfunction()

# tensorop_add_tests(NAME file...) makes the target NAME, and links it into the test program.
function(tensorop_add_tests name)
  add_library(${name} OBJECT ${ARGN})
  tensorop_compile_as_tests(${name})
  target_compile_definitions(${name} PRIVATE ${api_definitions})
  target_link_libraries(${name} PUBLIC tensorop_test_support)
  target_link_libraries(tensorop_tests PRIVATE ${name})
endfunction()

# A layer's headers are reached through a link that only its users have on their include path,
# so an #include against the direction of the layers does not compile.
function(tensorop_expose_headers target scope folder)
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR}/lib ${folder})
  set(include_root ${PROJECT_BINARY_DIR}/include/${target})
  cmake_path(GET path PARENT_PATH parent)
  file(MAKE_DIRECTORY ${include_root}/${parent})
  file(CREATE_LINK ${folder} ${include_root}/${path} SYMBOLIC)
  target_include_directories(${target} ${scope} ${include_root})
endfunction()

if(TENSOROP_TESTS)
  add_library(tensorop_test_support INTERFACE)
  tensorop_expose_headers(tensorop_test_support INTERFACE ${PROJECT_SOURCE_DIR}/lib/testing/support)
  target_link_libraries(tensorop_test_support INTERFACE doctest::doctest)
endif()

# tensorop_layer(NAME [RECURSE] [FOR_TESTS] [USES layer...]) builds the current folder's sources; with RECURSE, those
# below it too; with FOR_TESTS, unoptimised.
function(tensorop_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "RECURSE;FOR_TESTS" "" USES)
  set(glob GLOB)
  if(arg_RECURSE)
    set(glob GLOB_RECURSE)
  endif()
  file(${glob} sources CONFIGURE_DEPENDS *.cpp *.hpp)
  file(${glob} tests CONFIGURE_DEPENDS *_test.cpp)
  list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")

  add_library(tensorop_${name} STATIC ${sources})
  set_target_properties(tensorop_${name} PROPERTIES LINKER_LANGUAGE CXX)
  if(arg_FOR_TESTS)
    tensorop_compile_as_tests(tensorop_${name})
  else()
    target_precompile_headers(tensorop_${name} REUSE_FROM tensorop_headers)
  endif()
  tensorop_expose_headers(tensorop_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  list(TRANSFORM arg_USES PREPEND tensorop_)
  target_link_libraries(tensorop_${name} PUBLIC ${arg_USES})

  if(TENSOROP_TESTS AND tests)
    tensorop_add_tests(tensorop_${name}_tests ${tests})
    target_link_libraries(tensorop_${name}_tests PUBLIC tensorop_${name})
  endif()
endfunction()
