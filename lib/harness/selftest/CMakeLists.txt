tensorop_layer(selftest USES cases)
