"""Which session wrote which lines, and `why`.

The commit hook waits for `text`, `strokes`, `journal`, `changes`, `matching` and `trailer`, so they import only the
lightest of the standard library.
"""
