"""What a known mistake keeps of the points of each test that it fails.

A mistake that states no share keeps nothing: it is another formula, or no work at all.
"""

SLIP = 0.7
"""The formula is right but for one sign, factor, bracket or index."""
GAP = 0.4
"""Most of it is there, but one step is missing or misunderstood."""
