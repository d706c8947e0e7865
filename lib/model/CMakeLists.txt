tensorop_layer(model USES runtime)
