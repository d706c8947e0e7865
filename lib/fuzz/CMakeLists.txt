if(NOT TENSOROP_FUZZ)
  # Never built; it gives clang-tidy and editors the flags for these files.
  add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL tensor_file.cpp source_text.cpp case_text.cpp)
  target_link_libraries(fuzz_sources PRIVATE tensorop_harness)
  return()
endif()

# The targets compile the parsers again, with coverage and sanitizers, and leave out the drivers.
set(lib ${PROJECT_SOURCE_DIR}/lib)
add_compile_options(-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -fno-sanitize-recover=all
                    -fsanitize=fuzzer-no-link,address,undefined)
add_link_options(-fsanitize=fuzzer,address,undefined)
include_directories(${lib})

find_package(PNG REQUIRED)
pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET libzip)
link_libraries(fmt::fmt nlohmann_json::nlohmann_json Threads::Threads PNG::PNG PkgConfig::LIBZIP)

file(GLOB readers CONFIGURE_DEPENDS ${lib}/tensor/*.cpp ${lib}/io/*.cpp)
file(GLOB operators CONFIGURE_DEPENDS ${lib}/ops/*.cpp ${lib}/reference/*.cpp)
list(FILTER readers EXCLUDE REGEX "_test\\.cpp$")
list(FILTER operators EXCLUDE REGEX "_test\\.cpp$")
add_library(fuzzed_readers STATIC ${readers})

add_executable(fuzz_tensor_file tensor_file.cpp)
add_executable(fuzz_source_text source_text.cpp)
add_executable(fuzz_case_text case_text.cpp ${lib}/harness/case_file.cpp ${lib}/harness/parameters.cpp ${operators})
foreach(target fuzz_tensor_file fuzz_source_text fuzz_case_text)
  target_link_libraries(${target} fuzzed_readers)
endforeach()
