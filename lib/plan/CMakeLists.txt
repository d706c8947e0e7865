tensorop_layer(plan USES backend)
