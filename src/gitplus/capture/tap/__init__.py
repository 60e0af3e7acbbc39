"""The model tap: a loopback proxy that passes an agent's model calls on unchanged, and records them on the side."""
