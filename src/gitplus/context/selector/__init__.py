"""Chooses what of a view to show for a task. The same view, task and budget always give the same pack."""
