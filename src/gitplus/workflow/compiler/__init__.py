"""The Compiler class: Markdown workflows become Actions files, and Actions files gain instrumentation."""
