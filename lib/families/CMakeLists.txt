tensorop_layer(families RECURSE USES plan)
