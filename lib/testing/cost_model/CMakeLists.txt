# For scripts/benchmarks/fit_wgmma_costs.py.
add_executable(wgmma_estimates wgmma_estimates.cpp)
target_link_libraries(wgmma_estimates PRIVATE tensorop_cases)
