"""What the columns of a table mean, and what their cells hold.

Read it in this order. The first files decide on a `Layout` from a table's first rows, and the last read all rows by it.

| file             | what it does                                                                              |
|------------------|-------------------------------------------------------------------------------------------|
| `roles.py`       | The table of roles, with the names that suggest each. `names.py` has the words for them.  |
| `sample.py`      | A table's first rows as text, under the header that `header.py` finds.                    |
| `find_layout.py` | Gives the columns their roles: by `--columns`, then `by_name.py` or `by_position.py`.     |
| `doubts.py`      | Asks about any column that could change the result and has no role, or one of two.        |
| `layout.py`      | The result, and the sentence that tells the user of it.                                   |
| `selection.py`   | Applies `--where`, and asks about cancelled orders.                                       |
| `reshape.py`     | Gives each movie of a grid, a basket or a list a row of its own.                          |
| `convert.py`     | Turns rows into lines, by `keys.py`, `times.py` and `values.py`.                          |
| `details.py`     | Turns rows into the details of movies.                                                    |

Roles go by names. The cells decide only where there is no name or the docs say so, and otherwise raise a question.
"""
