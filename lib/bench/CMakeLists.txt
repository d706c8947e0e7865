tensorop_layer(bench USES harness)
