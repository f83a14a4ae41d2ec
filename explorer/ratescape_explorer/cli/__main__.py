import sys

from ratescape_explorer.cli import run

if __name__ == "__main__":
    sys.exit(run())
