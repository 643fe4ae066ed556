"""Which times and dates an SQLite database can read. Its columns take any value, so triggers rewrite or refuse each."""

from cfsql.db.transaction import Transaction
from cfsql.errors import DatabaseError

READ_TIME = """(
        SELECT replace(strftime('%Y-%m-%d %H:%M:%f', day), '.000', '') FROM (SELECT CASE
            WHEN given = 0 OR given BETWEEN 315532800 AND 1e11 THEN 2440587.5 + given / 864e2
            WHEN given BETWEEN 315532800e3 AND 1e13 OR given BETWEEN 1e14 AND 3e14 THEN 2440587.5 + given / 864e5
            WHEN given GLOB '????-??-??*:*[+-][0-9][0-9][0-9][0-9]'
                THEN julianday(substr(given, 1, length(given) - 2) || ':' || substr(given, -2))
            WHEN given GLOB '????-??-??*:*[+-][0-9][0-9]' THEN julianday(given || ':00')
            WHEN given GLOB '????-??-??*' THEN julianday(replace(given, ' UTC', ''))
        END AS day) WHERE day >= julianday('1000-01-01'))"""
"""SQL for the column `given` as UTC text, or NULL if it is no time.

A number is seconds or milliseconds since 1970, from 1980 on. What lies below that or between the ranges is far more
likely a Julian day, or a date such as 20270301 or 20270301120000.
"""
READ_DATE = "iif(release_date GLOB '[1-9]???-??-??*', date(substr(release_date, 1, 10), '+0 days'), NULL)"

_IS_NO_TIME = f"given != '' AND (given IS NOT datetime(given, '+0 days') OR given < '1000-') AND {READ_TIME} IS NULL"
_UNREADABLE = {
    "ratings.rated_at": f"FROM (SELECT rated_at AS given FROM ratings) WHERE {_IS_NO_TIME}",
    "events.happened_at": f"FROM (SELECT happened_at AS given FROM events) WHERE {_IS_NO_TIME}",
    "dismissals.until": f"FROM (SELECT until AS given FROM dismissals) WHERE {_IS_NO_TIME}",
    "movies.release_date": f"""FROM (SELECT release_date, release_date AS given FROM movies)
        WHERE release_date != '' AND release_date NOT BETWEEN 1000 AND 9999 AND {READ_DATE} IS NULL
        AND (release_date IS NOT date(release_date, '+0 days') OR release_date < '0001-')""",
}


def refuse_unreadable_times(db: Transaction) -> None:
    """Raise if values were written without the triggers that these would lose."""
    findings = []
    for column, rows in _UNREADABLE.items():
        count, example = db.driver.execute(f"SELECT count(*), min(given) {rows}").fetchone()
        if count:
            findings.append(f"{count:,} in {column}, such as {example!r}")
    if findings:
        raise DatabaseError(
            f"some times cannot be read ({'; '.join(findings)}), so nothing was changed: "
            "UPDATE them to the form 2024-05-01 12:00:00 or to NULL, and run this again"
        )
