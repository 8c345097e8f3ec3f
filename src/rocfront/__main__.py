"""Runs the command line for ``python -m rocfront``."""

from rocfront.cli.app import main

main()
