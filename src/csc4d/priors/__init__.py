"""What video looks like. A prior is a denoiser, and knows nothing of the splitting that calls it."""
