tensorop_layer(io RECURSE USES tensor)

find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET libzip)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
target_include_directories(tensorop_io SYSTEM PUBLIC ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(tensorop_io PRIVATE JPEG::JPEG PNG::PNG ZLIB::ZLIB PkgConfig::LIBZIP)
