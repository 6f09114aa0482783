"""The generated scene."""
