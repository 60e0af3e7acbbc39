"""The Validator class: judges a mirror or a workflow file, ours or gh-aw's."""
