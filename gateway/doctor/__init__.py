"""The checks behind `questgate doctor`. None changes anything, or gets in a gateway's way."""
