tensorop_layer(bench USES models)
