tensorop_layer(selftest USES harness)
