"""Every kind of source, as tables of raw cells.

`files.py` tells which kind a source is, and `file_names.py` which files of a folder to read. The others each read one
kind: `text.py` (JSON, and through `delimited.py` CSV), `workbooks.py`, `frames.py`, `records.py` and `queries.py`.
"""
