"""Jobs larger than memory: planning tiles, running them and blending them."""
