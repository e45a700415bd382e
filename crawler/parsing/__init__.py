"""Document parsing. Runs in parser processes, so it imports no networking code."""
