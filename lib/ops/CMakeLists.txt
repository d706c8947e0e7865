tensorop_layer(ops USES families reference)
