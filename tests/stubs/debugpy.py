"""Each kernel would load this debugger, which it can do without."""

raise ImportError
