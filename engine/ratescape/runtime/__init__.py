"""How work runs: compilation, threads, progress, limits and refusals."""
