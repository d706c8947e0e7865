if(NOT TENSOROP_FUZZ)
  # Never built; it gives clang-tidy and editors the flags for these files.
  add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL tensor_file.cpp source_text.cpp case_text.cpp model_file.cpp)
  target_link_libraries(fuzz_sources PRIVATE tensorop_cases tensorop_model)
  return()
endif()

set(readers tensor_file source_text case_text model_file)
set(layers cases cases cases model)
foreach(reader layer IN ZIP_LISTS readers layers)
  add_executable(fuzz_${reader} ${reader}.cpp)
  target_link_libraries(fuzz_${reader} PRIVATE tensorop_${layer})
  target_link_options(fuzz_${reader} PRIVATE -fsanitize=fuzzer)
endforeach()
