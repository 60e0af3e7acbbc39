"""The Flight Recorder: a read-only JSON API over the projection, and the page that draws it."""
