tensorop_layer(selftest USES execute)
