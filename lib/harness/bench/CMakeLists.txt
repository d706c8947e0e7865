tensorop_layer(bench USES cases)
