"""Anyone's schedule: reading it, and checking it against a shop."""
