"""Each program that loads jsonschema would spend seconds on this optional part of it."""

raise ImportError
