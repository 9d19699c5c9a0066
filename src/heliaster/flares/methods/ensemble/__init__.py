"""The method `ensemble`: logistic regression and boosted trees on a HARP's keywords and flare history."""
