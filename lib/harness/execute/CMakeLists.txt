tensorop_layer(execute USES cases fusion)
