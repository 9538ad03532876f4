"""The marking screen: its routes, its templates and one script."""
