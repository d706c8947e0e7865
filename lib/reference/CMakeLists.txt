tensorop_layer(reference USES tensor)
