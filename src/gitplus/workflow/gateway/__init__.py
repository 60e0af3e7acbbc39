"""The MCP gateway: messages pass between a client and its server, and each of the client's requests is traced."""
