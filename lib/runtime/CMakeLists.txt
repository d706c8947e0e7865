tensorop_layer(runtime USES ops backend)
if(TENSOROP_TESTS)
  target_link_libraries(tensorop_runtime_tests PUBLIC tensorop_cases)
endif()
