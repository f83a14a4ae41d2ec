"""From files to results: fits, scans, their uncertainty and their exports."""
