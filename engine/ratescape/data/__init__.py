"""Read, validate and compress alignments and trees."""
