"""The method `ensemble`, which averages logistic regression and boosted trees on keywords and flare history."""
