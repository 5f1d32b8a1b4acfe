"""Lets `python -m radstudy` stand in for the `radstudy` command."""

from radstudy.cli import main

if __name__ == "__main__":
    main()
