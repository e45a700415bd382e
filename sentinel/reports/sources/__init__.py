"""The row sources that a report can use."""
