"""Read-only queries for pages and scripts. Each reads one page, whatever the history's length."""

NEWEST = 2**31 - 1  # As a `before`, it asks for the first page.
