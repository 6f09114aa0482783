"""The papers' method: Algorithm 1 of the compressive-sensing paper (CS), without its stored duals."""
