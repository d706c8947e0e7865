tensorop_layer(models USES execute editing)
