tensorop_layer(harness USES runtime io)
