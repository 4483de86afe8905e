"""Programs that write the generated files. They read the package as text, and never import it."""
