tensorop_layer(backend USES tensor)
