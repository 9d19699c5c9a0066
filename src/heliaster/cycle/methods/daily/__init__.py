"""The daily method: inputs and bands for F10.7 and Ap, on a ridge regression that is refitted every year."""
