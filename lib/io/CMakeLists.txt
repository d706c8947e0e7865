tensorop_layer(io RECURSE USES tensor)

find_package(PNG REQUIRED)
pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET libzip)
target_link_libraries(tensorop_io PRIVATE PNG::PNG PkgConfig::LIBZIP)
