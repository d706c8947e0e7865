tensorop_layer(runners USES models)
