"""Self-contained HTML reports: no script, and nothing to fetch."""
