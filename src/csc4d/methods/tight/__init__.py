"""Convolutional sparse coding with atoms that form a tight frame: our extension of the papers' model."""
