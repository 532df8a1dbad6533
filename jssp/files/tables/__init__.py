"""Tables of any origin: their cells, headings, names and numbers. They know nothing of shops."""
