tensorop_layer(compare USES runtime)
if(TENSOROP_TESTS)
  target_link_libraries(tensorop_compare_tests PUBLIC tensorop_cases)
endif()
