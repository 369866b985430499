"""`python -m batten` is the `batten` command."""

from batten.cli import main

if __name__ == "__main__":
    main()
