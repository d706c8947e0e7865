tensorop_layer(cases USES compare)
