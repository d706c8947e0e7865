tensorop_layer(cutting USES families)
