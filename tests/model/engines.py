"""Real SQL engines. Each yields a function that opens a connection."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import psycopg

from tests.helpers import installed

TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "O": "TEXT"}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def query(connection, table, sql, name="data"):
    def literal(cell):
        text = cell if isinstance(cell, str) else repr(cell)
        return "NULL" if cell is None else text if isinstance(cell, bool) else "'" + text.replace("'", "''") + "'"

    columns = ", ".join(f"{quoted(column)} {TYPES[table[column].dtype.kind]}" for column in table)
    rows = table.astype(object).where(table.notna(), None).values.tolist()
    connection.execute(f"CREATE TEMPORARY TABLE {quoted(name)} ({columns})")
    values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
    connection.execute(f"INSERT INTO {quoted(name)} VALUES {values}")
    return connection.execute(sql).fetchall()


@contextmanager
def sqlite():
    yield lambda: closing(sqlite3.connect(":memory:"))


@contextmanager
def duck():
    yield lambda: duckdb.connect(config={"autoinstall_known_extensions": False})


@contextmanager
def postgresql():
    """A server of our own, on loopback."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    programs = Path(installed(initdb, "PostgreSQL's server")).resolve().parent
    user = "nobody" if os.geteuid() == 0 else None  # The server refuses to run as root.
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        if user:
            shutil.chown(folder, user)
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()

        def call(program, *words):
            subprocess.run([programs / program, "-D", folder, *words], user=user, cwd=folder, check=True)

        call("initdb", "--username=tests", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
        call("pg_ctl", "-l", "log", "-o", f"-p {port} -h 127.0.0.1 -k ''", "--wait", "start")
        try:
            yield lambda: psycopg.connect(host="127.0.0.1", port=port, user="tests", dbname="postgres")
        finally:
            call("pg_ctl", "-m", "immediate", "stop")
