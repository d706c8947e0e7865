tensorop_layer(models USES bench model)
