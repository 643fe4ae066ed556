"""Making lists from what is in the database, and storing them. Read the files of each part in this order.

| one answer        | job                                                                     |
|-------------------|-------------------------------------------------------------------------|
| `user_lists.py`   | One call of `recommend`, from its arguments to the stored list.         |
| `by_sql.py`       | The neighbors by the SQL aggregate, and the list by `make_list`.        |
| `describing.py`   | Keys and titles in place of ids.                                        |
| `storing.py`      | Storing lists beside other writers, in the form of `listed.py`.         |
| `questions.py`    | `neighbors`, `predict` and `explain`, which asks `link_words.py`.       |
| `movie_lists.py`  | `similar`, `together` and `popular`. `similar.py` finds similar movies. |

| a refresh         | job                                                                     |
|-------------------|-------------------------------------------------------------------------|
| `refresh.py`      | Finds what is due, and takes the steps below.                           |
| `new_titles.py`   | Links movies whose words changed, without a fit.                        |
| `linking.py`      | Fits the model and stores it.                                           |
| `in_memory.py`    | Makes many lists from one read of all ratings.                          |
| `basket_links.py` | Fits and stores what is bought together.                                |
| `workers.py`      | Runs the loops in threads, as `cluster.py` does on Dask.                |
"""
