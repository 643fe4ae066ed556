"""Reading and writing cfsql's tables, in SQL that both databases run. `cfsql/models.py` declares the tables.

| file            | what it is for                                                                 |
|-----------------|--------------------------------------------------------------------------------|
| `state.py`      | The settings, the clock of changes, and the change log that triggers write.    |
| `edits.py`      | Single changes: rate, track, hide, dismiss, forget, and saving settings.       |
| `events.py`     | The log of events, and the weight of each kind.                                |
| `scale.py`      | Whether the ratings are stars or counts, and which new ones are refused.       |
| `summing.py`    | Applying the change log to the stored sums and the packed ratings.             |
| `statistics.py` | Reading those sums, with the changes that are still in the log.                |
| `packed.py`     | Reading ratings fast, from one packed value for each user.                     |
| `catalog.py`    | Finding users and movies by key or title.                                      |
| `texts.py`      | The movies' texts, and which of them have changed.                             |
| `links.py`      | The fitted model. `blend.py` describes its weights.                            |
| `baskets.py`    | The baskets in the log, and their links.                                       |
| `rankings.py`   | Popular, trending and buy again.                                               |
| `filters.py`    | A question's genre, tag or years as a condition.                               |
| `exclusions.py` | Keeping rated, hidden and dismissed movies out of lists.                       |
| `list_rules.py` | Keeping a list to one of each group, and varied.                               |
| `due.py`        | What a refresh has to make anew. `unhiding.py` finds whom a new movie affects. |
| `status.py`     | The counts that `cfsql status` shows.                                          |
| `damage.py`     | Noticing writes that the triggers missed. `repair.py` makes up for them.       |
| `browsing.py`   | The reads behind the page: histories, details and activity.                    |
| `export.py`     | Whole tables as streams of rows.                                               |
| `erasing.py`    | Clearing an SQLite file of a forgotten user.                                   |
"""
