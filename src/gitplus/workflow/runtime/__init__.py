"""What runs inside a job: the Runtime Instrumentation, Exporter and Artifact Producer classes."""
