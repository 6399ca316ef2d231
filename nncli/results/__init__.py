"""The library: a request is opened into a case, and each result offers its data and a report."""
