find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp *.hpp)
file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")

add_executable(tensorop ${sources})
target_link_libraries(tensorop PRIVATE tensorop_bench CLI11::CLI11)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS TENSOROP_VERSION="${PROJECT_VERSION}")

if(TENSOROP_TESTS)
  # The distribution's Python is the one that has the distribution's NumPy.
  find_program(TENSOROP_PYTHON python3 HINTS /usr/bin DOC "A Python with NumPy, for the tests")
  add_library(tensorop_fault_shim MODULE faults/shim.cpp)
  target_link_libraries(tensorop_fault_shim PRIVATE ${CMAKE_DL_LIBS})
  add_library(tensorop_app_tests OBJECT ${tests})
  target_compile_options(tensorop_app_tests PRIVATE -O0)
  target_compile_definitions(
    tensorop_app_tests PRIVATE TENSOROP_PROGRAM_FOLDER="${PROJECT_BINARY_DIR}" TENSOROP_PYTHON="${TENSOROP_PYTHON}"
                               TENSOROP_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}"
                               TENSOROP_FAULT_SHIM="$<TARGET_FILE:tensorop_fault_shim>")
  target_link_libraries(tensorop_app_tests PUBLIC tensorop_io tensorop_backend doctest::doctest)
  target_link_libraries(tensorop_tests PRIVATE tensorop_app_tests)
  add_dependencies(tensorop_tests tensorop tensorop_fault_shim)
endif()
