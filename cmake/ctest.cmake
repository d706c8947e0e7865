# Registers the tests with CTest. Those labelled `host` need no driver.
enable_testing()

function(tensorop_ctest name label)
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  # The user's own cache is left alone; compiled programs are still kept from one run to the next.
  set_tests_properties(
    ${name} PROPERTIES LABELS ${label} ENVIRONMENT_MODIFICATION
                       "XDG_CACHE_HOME=set:${PROJECT_BINARY_DIR}/test-cache;TENSOROP_DEVICE=unset:")
endfunction()

# These go over the same code as the others many times, which takes minutes under the sanitizers.
set(surveys */planted_errors_test.cpp,*/never_passes_test.cpp,*/truncating_sums_test.cpp,*/headers_test.cpp)
tensorop_ctest(surveys host-surveys tensorop_tests --test-suite-exclude=?* --source-file=${surveys})
tensorop_ctest(unit host tensorop_tests --test-suite-exclude=?*
               --source-file-exclude=*/app/tests/*,*/device_test.cpp,${surveys})
tensorop_ctest(golden-ref host tensorop test testdata/golden -d ref --quiet)

tensorop_ctest(devices driver tensorop_tests --source-file=*/device_test.cpp)
tensorop_ctest(runtime driver tensorop_tests --test-suite=drivers)
tensorop_ctest(commands driver tensorop_tests --source-file=*/app/tests/*)
set(apis "")
if(TENSOROP_OPENCL)
  list(APPEND apis cl)
endif()
if(TENSOROP_GLES)
  list(APPEND apis gles)
endif()
if(TENSOROP_VULKAN)
  list(APPEND apis vk)
endif()
foreach(api ${apis})
  # Fetching a binary for our cache makes PoCL compile twice, and it has a cache of its own.
  tensorop_ctest(golden-${api} driver tensorop test testdata/golden -d ${api} --no-cache --quiet)
  tensorop_ctest(properties-${api} driver tensorop_tests --test-suite=properties "--test-case=* on ${api}")
endforeach()
