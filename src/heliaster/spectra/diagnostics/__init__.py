"""How far to trust an answer: its errors and its flags."""
