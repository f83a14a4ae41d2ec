"""Site curves L_i(rate) for pairs and trees, and surfaces drawn from them."""
