"""The op table: each op is declared here once, and `generated/` is written from it."""
