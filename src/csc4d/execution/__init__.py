"""The one path of a job: plan, calibrate, solve whole or in tiles, and record."""
