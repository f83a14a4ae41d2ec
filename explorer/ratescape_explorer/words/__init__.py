"""Results as sentences and tables in HTML, for the pages and the report alike."""
