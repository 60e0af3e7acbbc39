"""What the work tree held, and what of it a model was shown."""
