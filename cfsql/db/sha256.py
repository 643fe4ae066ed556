"""The id of a text key as an SQLite expression, for apps that add a key with plain SQL.

SQLite has no hash function, and an app's connection has none of ours. So SHA-256 (FIPS 180-4) is spelled out as a
recursive query, which runs once for each new key. The result is that of `cfsql.keys.id_of`.
"""

from math import cbrt, sqrt

_PRIMES = [n for n in range(2, 312) if all(n % divisor for divisor in range(2, n))]
_INITIAL_HASH = [int(sqrt(prime) % 1 * 2**32) for prime in _PRIMES[:8]]
_ROUND_CONSTANTS = [int(cbrt(prime) % 1 * 2**32) for prime in _PRIMES]

_HASH = [f"h{n}" for n in range(8)]
_WORKING = list("abcdefgh")
_SCHEDULE = [f"w{n}" for n in range(16)]


def hashed_id(key: str) -> str:
    """Return SQL for the first eight bytes of the SHA-256 of the text expression `key`, with the sign bit set.

    Each row of the query is one step. For each block of the message, steps -16 to -1 read its words, steps 0 to 63
    are the rounds, and step 64 adds their result to the hash. `unread` is the rest of the message, in hexadecimal.
    """
    size = f"length(CAST({key} AS BLOB))"
    padded = f"hex({key}) || '80' || hex(zeroblob((119 - {size} % 64) % 64)) || printf('%016X', 8 * {size})"
    initial = [str(word) for word in _INITIAL_HASH]
    start = ["-16", padded, *initial, *initial, *["0"] * len(_SCHEDULE)]
    return f"""(WITH RECURSIVE sha (step, unread, {", ".join([*_HASH, *_WORKING, *_SCHEDULE])}) AS (
        SELECT {", ".join(start)}
        UNION ALL SELECT {", ".join(_read_word())} FROM sha WHERE step < 0 AND unread != ''
        UNION ALL SELECT {", ".join(_run_round())} FROM sha WHERE step BETWEEN 0 AND 63
        UNION ALL SELECT {", ".join(_finish_block())} FROM sha WHERE step = 64
    ) SELECT (1 << 63) | (h0 << 32) | h1 FROM sha WHERE step = -16 AND unread = '')"""


def _read_word() -> list[str]:
    digits = [f"(instr('123456789ABCDEF', substr(unread, {n + 1}, 1)) << {28 - 4 * n})" for n in range(8)]
    return ["step + 1", "substr(unread, 9)", *_HASH, *_WORKING, *_SCHEDULE[1:], " + ".join(digits)]


def _run_round() -> list[str]:
    constants = "".join(f"{constant:010}" for constant in _ROUND_CONSTANTS)
    constant = f"CAST(substr('{constants}', 10 * step + 1, 10) AS INTEGER)"
    sum_of_a = _xor(_rotated("a", 2), _rotated("a", 13), _rotated("a", 22))
    sum_of_e = _xor(_rotated("e", 6), _rotated("e", 11), _rotated("e", 25))
    t1 = f"h + {sum_of_e} + ((e & f) | (~e & g)) + {constant} + w0"
    t2 = f"{sum_of_a} + {_majority('a', 'b', 'c')}"
    working = [_word(f"{t1} + {t2}"), "a", "b", "c", _word(f"d + {t1}"), "e", "f", "g"]

    sigma_0 = _xor(_rotated("w1", 7), _rotated("w1", 18), "(w1 >> 3)")
    sigma_1 = _xor(_rotated("w14", 17), _rotated("w14", 19), "(w14 >> 10)")
    next_word = _word(f"w0 + {sigma_0} + w9 + {sigma_1}")
    return ["step + 1", "unread", *_HASH, *working, *_SCHEDULE[1:], next_word]


def _finish_block() -> list[str]:
    sums = [_word(f"{before} + {result}") for before, result in zip(_HASH, _WORKING, strict=True)]
    return ["-16", "unread", *sums, *sums, *_SCHEDULE]


def _word(value: str) -> str:
    """Return SQL for the low 32 bits of the value."""
    return f"(({value}) & 4294967295)"


def _rotated(word: str, bits: int) -> str:
    return _word(f"({word} >> {bits}) | ({word} << {32 - bits})")


def _majority(x: str, y: str, z: str) -> str:
    return f"(({x} & ({y} | {z})) | ({y} & {z}))"


def _xor(x: str, y: str, z: str) -> str:
    """Return SQL for the exclusive or, which SQLite lacks, as the sum without the carries."""
    return f"({x} + {y} + {z} - 2 * {_majority(x, y, z)})"
