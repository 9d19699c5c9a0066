"""The default flare method, `rate`. The class `method.Rate` gives its equations, and the other modules its parts."""
