"""A reproduction of the paper that measures stellar parameters by kernel ridge regression, with its report."""
