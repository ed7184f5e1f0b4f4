"""Tools from the MCP servers that `DEEPSHELF_MCP_CONFIG` names."""
