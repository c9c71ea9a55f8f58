"""Packs the device package for a board. The source's folders and files are for readers."""
