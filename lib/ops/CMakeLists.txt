tensorop_layer(ops RECURSE USES families reference)
