"""Networks, policy files and decoding. Importing any module here loads torch."""
