"""The linear algebra of kernel ridge regression, on arrays that are already checked, without scikit-learn."""
