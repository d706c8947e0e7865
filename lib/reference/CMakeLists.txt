tensorop_layer(reference USES tensor)

find_package(Eigen3 REQUIRED NO_MODULE)
target_link_libraries(tensorop_reference PRIVATE Eigen3::Eigen)
target_compile_definitions(tensorop_reference PRIVATE EIGEN_NO_DEBUG)
# Eigen is slow to compile, and useless without inlining.
set_source_files_properties(tile_product.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON
                                                        COMPILE_OPTIONS -O2)
