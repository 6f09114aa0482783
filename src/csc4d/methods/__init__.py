"""Models of what videos look like. Each takes one step from a state to the next."""
