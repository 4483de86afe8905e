"""The graph: nodes, what they save, and how views and writes change it."""
