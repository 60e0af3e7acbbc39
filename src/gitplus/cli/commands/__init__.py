"""One module for each command, named after it, whose `command` is imported only when it is needed."""
