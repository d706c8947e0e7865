find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS main.cpp cli/* commands/* report/*)
file(GLOB tests CONFIGURE_DEPENDS tests/*_test.cpp)

# Apart from version.cpp, which changes with each commit and makes its target's other files wait for every layer.
add_library(tensorop_app OBJECT ${sources})
target_include_directories(tensorop_app PUBLIC .)
target_precompile_headers(tensorop_app REUSE_FROM tensorop_headers)
target_link_libraries(tensorop_app PUBLIC tensorop_runners tensorop_porting tensorop_bench tensorop_selftest CLI11::CLI11)

# Git adds to this log whenever HEAD moves. As a glob, it may be missing.
execute_process(
  COMMAND git rev-parse --path-format=absolute --git-path logs/HEAD
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  OUTPUT_VARIABLE head_log OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
set(version_script ${PROJECT_SOURCE_DIR}/cmake/write_version.cmake)
file(GLOB version_inputs CONFIGURE_DEPENDS ${version_script} ${head_log})
list(TRANSFORM product_layers REPLACE "^(.*/)?([a-z]+)$" "tensorop_\\2" OUTPUT_VARIABLE layers)
add_custom_command(
  OUTPUT version.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION} -DOUTPUT=version.cpp -P
          ${version_script}
  DEPENDS ${version_inputs} ${sources} ${layers}
  COMMENT "Recording the version"
  VERBATIM)
add_executable(tensorop version.cpp)
set_target_properties(tensorop PROPERTIES UNITY_BUILD OFF)
target_link_libraries(tensorop PRIVATE tensorop_app)

include(GNUInstallDirs)
install(TARGETS tensorop)
# The program writes its own manual page and completions.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  set(here ${CMAKE_CURRENT_BINARY_DIR})
  add_custom_command(
    TARGET tensorop POST_BUILD
    COMMAND tensorop --man > ${here}/tensorop.1
    COMMAND tensorop completion bash > ${here}/tensorop.bash
    COMMAND tensorop completion zsh > ${here}/_tensorop
    VERBATIM)
  install(FILES ${here}/tensorop.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${here}/tensorop.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME tensorop)
  install(FILES ${here}/_tensorop DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
else()
  message(WARNING "Without CMAKE_CROSSCOMPILING_EMULATOR, no manual page or completions are installed")
endif()

if(TENSOROP_TESTS)
  # The distribution's Python is the one that has the distribution's NumPy.
  find_program(TENSOROP_PYTHON python3 HINTS /usr/bin DOC "A Python with NumPy, for the tests")
  add_library(tensorop_fault_shim MODULE tests/faults/shim.cpp)
  target_link_libraries(tensorop_fault_shim PRIVATE ${CMAKE_DL_LIBS})
  tensorop_add_tests(tensorop_app_tests ${tests})
  target_compile_definitions(
    tensorop_app_tests PRIVATE TENSOROP_PROGRAM_FOLDER="${PROJECT_BINARY_DIR}" TENSOROP_PYTHON="${TENSOROP_PYTHON}"
                               TENSOROP_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}"
                               TENSOROP_FAULT_SHIM="$<TARGET_FILE:tensorop_fault_shim>")
  target_include_directories(tensorop_app_tests PRIVATE .)
  target_link_libraries(tensorop_app_tests PUBLIC tensorop_io tensorop_backend)
  add_dependencies(tensorop_tests tensorop tensorop_fault_shim)
endif()
