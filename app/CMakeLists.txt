find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp *.hpp)
file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")

add_executable(tensorop ${sources})
target_link_libraries(tensorop PRIVATE tensorop_bench CLI11::CLI11)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS TENSOROP_VERSION="${PROJECT_VERSION}")
