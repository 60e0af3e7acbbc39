"""The configuration contract of section 5: from a workflow and its imports to endpoints and variables."""
