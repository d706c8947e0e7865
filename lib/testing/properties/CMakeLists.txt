tensorop_layer(properties USES cases)
