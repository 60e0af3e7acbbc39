"""The agents' own records of their model requests."""
