"""Plain descriptions of cameras and of what they recorded."""
