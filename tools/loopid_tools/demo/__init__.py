"""What `loopid demo` makes of the board's run: a record, a table and a picture."""
