tensorop_layer(properties FOR_TESTS USES models)
