"""VCC-DiffNet after its backbone: the RMFE module, the IE-Decoder, and the network that joins them."""
