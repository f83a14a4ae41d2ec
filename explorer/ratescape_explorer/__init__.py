"""What people touch: plots, pages, background jobs and the command line."""
