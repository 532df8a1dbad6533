"""A shop from each layout that people keep one in."""
