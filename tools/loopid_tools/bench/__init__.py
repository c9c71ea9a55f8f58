"""`loopid bench`: time and heap use on a board, beside textbook RLS on lists and on ulab."""
