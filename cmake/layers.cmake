# One static library for each folder of lib/, and one test program for all their *_test.cpp files.

# Few files are told which APIs are built, so that leaving one out recompiles little.
set(api_definitions $<$<BOOL:${TENSOROP_OPENCL}>:TENSOROP_OPENCL> $<$<BOOL:${TENSOROP_GLES}>:TENSOROP_GLES>)

if(TENSOROP_TESTS)
  add_executable(tensorop_tests ${PROJECT_SOURCE_DIR}/lib/test_main.cpp)
  target_link_libraries(tensorop_tests PRIVATE doctest::doctest)
endif()

# tensorop_add_tests(NAME file...) makes the target NAME, and links it into the test program.
function(tensorop_add_tests name)
  add_library(${name} OBJECT ${ARGN})
  # Tests take longer to optimise than to run.
  target_compile_options(${name} PRIVATE -O0)
  target_compile_definitions(${name} PRIVATE ${api_definitions})
  target_link_libraries(${name} PUBLIC doctest::doctest)
  target_link_libraries(tensorop_tests PRIVATE ${name})
endfunction()

# tensorop_layer(NAME [USES layer...]) builds the current folder's sources.
# A layer's headers are reached through a link that only its users have on their include path,
# so an #include against the direction of the layers does not compile.
function(tensorop_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" USES)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp *.hpp)
  file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
  list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")

  set(include_root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${include_root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include_root}/${name} SYMBOLIC)

  add_library(tensorop_${name} STATIC ${sources})
  set_target_properties(tensorop_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(tensorop_${name} PUBLIC ${include_root})
  list(TRANSFORM arg_USES PREPEND tensorop_)
  target_link_libraries(tensorop_${name} PUBLIC ${arg_USES})

  if(TENSOROP_TESTS AND tests)
    tensorop_add_tests(tensorop_${name}_tests ${tests})
    target_link_libraries(tensorop_${name}_tests PUBLIC tensorop_${name})
  endif()
endfunction()
