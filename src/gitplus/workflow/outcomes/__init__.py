"""What became of a workflow's safe outputs (section 13): asked of GitHub, recorded on the session, and exported."""
