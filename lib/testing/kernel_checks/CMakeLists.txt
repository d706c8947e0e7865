tensorop_layer(kernel_checks FOR_TESTS USES selftest properties)
target_compile_definitions(tensorop_kernel_checks_tests PRIVATE TENSOROP_EMULATED_KERNELS="${CMAKE_CURRENT_SOURCE_DIR}/emulated")

# Built by scripts/ci/check-kernels, which installs its library.
add_library(tensorop_oclgrind_plugin MODULE EXCLUDE_FROM_ALL oclgrind/unwritten_reads.cpp)
set_target_properties(tensorop_oclgrind_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_options(tensorop_oclgrind_plugin PRIVATE -fno-rtti)
target_link_libraries(tensorop_oclgrind_plugin PRIVATE oclgrind)
