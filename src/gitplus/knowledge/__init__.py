"""What a repository claims to know: Knowledge Concepts, and the Repository Memory distilled from sessions' notes."""
