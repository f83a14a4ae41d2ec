"""What every page shares: the frame, the base view, controls, lessons and background jobs."""
