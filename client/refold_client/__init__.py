"""The command line and the Python job API."""
