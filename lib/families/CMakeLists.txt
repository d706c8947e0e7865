tensorop_layer(families USES backend)
