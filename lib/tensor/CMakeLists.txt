tensorop_layer(tensor)
target_link_libraries(tensorop_tensor PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
