"""Time-series methods on bare arrays: evenly spaced points, with NaN where there is no observation."""
