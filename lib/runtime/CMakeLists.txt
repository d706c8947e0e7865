tensorop_layer(runtime USES ops backend)
