"""Keeping a host's default grants on PostgreSQL's `public` schema away from cfsql's tables.

Some hosts grant every new table in `public` to the role behind their web API, which would publish the ratings.
Default grants on any other schema, or on all, are an administrator's own choice, and apply as usual.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from cfsql.db.transaction import Transaction

_DEFAULT_GRANTS = """
    SELECT privilege_type AS privilege,
        CASE defaclobjtype WHEN 'r' THEN 'TABLES' WHEN 'S' THEN 'SEQUENCES' ELSE 'FUNCTIONS' END AS objects,
        coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC') AS grantee,
        CASE WHEN is_grantable THEN 'WITH GRANT OPTION' ELSE '' END AS option
    FROM pg_default_acl JOIN pg_namespace n ON n.oid = defaclnamespace, aclexplode(defaclacl)
    WHERE nspname = 'public' AND nspname = current_schema()
        AND pg_get_userbyid(defaclrole) = current_user AND defaclobjtype IN ('r', 'S', 'f')
"""
_ALTER = "ALTER DEFAULT PRIVILEGES IN SCHEMA public"


@contextmanager
def without_default_grants(db: Transaction) -> Iterator[None]:
    """Set the default grants on `public` aside while the block creates tables, views and functions there.

    They are back before the commit, so no other session ever finds them missing.
    """
    grants = db.connection.exec_driver_sql(_DEFAULT_GRANTS).all() if db.dialect == "postgresql" else []
    for grant in grants:
        db.sql(f"{_ALTER} REVOKE {grant.privilege} ON {grant.objects} FROM {grant.grantee}")
    yield
    for grant in grants:
        db.sql(f"{_ALTER} GRANT {grant.privilege} ON {grant.objects} TO {grant.grantee} {grant.option}")
