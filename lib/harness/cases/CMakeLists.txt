tensorop_layer(cases USES compare)
target_link_libraries(tensorop_cases PUBLIC pugixml::pugixml)
