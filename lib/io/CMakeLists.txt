tensorop_layer(io USES tensor)
