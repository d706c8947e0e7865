tensorop_layer(runtime USES ops cutting backend)
