"""Reading shops, and writing schedules and charts."""
