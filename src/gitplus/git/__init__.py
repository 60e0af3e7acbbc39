"""Git objects, packs and refs."""
