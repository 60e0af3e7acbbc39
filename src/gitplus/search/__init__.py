"""Full-text search over what trusted records say. The index is derived, and goes whenever anything is erased."""
