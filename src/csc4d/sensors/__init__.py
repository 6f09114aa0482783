"""Linear models of cameras, and the ways to combine them."""
