"""Tasks: work that is wanted, who has taken it, and how it ended."""
