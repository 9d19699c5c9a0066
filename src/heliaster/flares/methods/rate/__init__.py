"""The default method. `method.Rate` gives its equations, and each other module is one of its parts."""
