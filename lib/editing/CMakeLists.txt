tensorop_layer(editing USES model)
