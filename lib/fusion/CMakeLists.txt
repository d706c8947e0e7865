tensorop_layer(fusion RECURSE USES model)
