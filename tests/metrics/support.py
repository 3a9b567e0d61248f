"""What the property tests of the metrics share."""

from hypothesis import strategies as st

seeds = st.integers(0, 10**6)
