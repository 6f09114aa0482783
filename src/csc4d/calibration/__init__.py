"""From what a lab believes of its camera to what is so."""
