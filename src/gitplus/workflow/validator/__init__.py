"""The Validator class: judges a mirror or a workflow file, ours or gh-aw's, at Levels 1 and 2."""
