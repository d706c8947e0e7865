tensorop_layer(properties USES harness)
