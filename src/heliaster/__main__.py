"""Make `python -m heliaster` the command line."""

from heliaster.cli import main

if __name__ == "__main__":
    main()
