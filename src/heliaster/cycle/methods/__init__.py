"""The built-in forecasters, and the parts that they are made of."""
