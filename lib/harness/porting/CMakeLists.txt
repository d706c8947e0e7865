tensorop_layer(porting USES models)
