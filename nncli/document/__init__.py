"""What a report says, as plain data: expressions, rounded equations and blocks."""
