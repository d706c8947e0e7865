tensorop_layer(compare USES runtime)
