"""Real SQL engines. Each yields a function that opens a connection."""

import getpass
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

import duckdb
import psycopg
import pymysql
import pytest

from tests.helpers import installed

TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "O": "TEXT"}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def query(connection, table, sql, name="data"):
    if isinstance(connection, pymysql.Connection):
        return _query_mariadb(connection, table, sql, name)
    if hasattr(connection, "createDataFrame"):
        return _query_spark(connection, table, sql, name)

    def literal(cell):
        text = cell if isinstance(cell, str) else repr(cell)
        return "NULL" if cell is None else text if isinstance(cell, bool) else "'" + text.replace("'", "''") + "'"

    columns = ", ".join(f"{quoted(column)} {TYPES[table[column].dtype.kind]}" for column in table)
    rows = table.astype(object).where(table.notna(), None).values.tolist()
    connection.execute(f"CREATE TEMPORARY TABLE {quoted(name)} ({columns})")
    values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
    connection.execute(f"INSERT INTO {quoted(name)} VALUES {values}")
    return connection.execute(sql).fetchall()


def _query_spark(connection, table, sql, name):
    """From a file, since Spark works out a query on rows in memory without compiling it."""
    with tempfile.TemporaryDirectory() as folder:
        table.to_parquet(Path(folder, "rows.parquet"), index=False, coerce_timestamps="us")
        connection.read.parquet(folder).createOrReplaceTempView(name)
        return [tuple(row) for row in connection.sql(sql).collect()]


def _query_mariadb(connection, table, sql, name):
    def ticked(text):
        return "`" + text.replace("`", "``") + "`"

    types = TYPES | {"O": "VARCHAR(200)"}
    columns = ", ".join(f"{ticked(column)} {types[table[column].dtype.kind]}" for column in table)
    rows = table.astype(object).where(table.notna(), None).values.tolist()
    with connection.cursor() as cursor:
        cursor.execute(f"CREATE TEMPORARY TABLE {ticked(name)} ({columns}) CHARACTER SET utf8mb4")
        cursor.executemany(f"INSERT INTO {ticked(name)} VALUES ({', '.join(['%s'] * table.shape[1])})", rows)
        cursor.execute(sql)
        return list(cursor.fetchall())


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


@contextmanager
def mariadb():
    """A server of our own, on a socket in its own folder. It compares text as by default: without case or accents."""
    install = installed(shutil.which("mariadb-install-db"), "MariaDB's server")
    program = shutil.which("mariadbd", path=f"{os.environ['PATH']}:/usr/sbin")
    with tempfile.TemporaryDirectory() as folder:
        options = [
            "--no-defaults",
            f"--datadir={folder}/data",
            "--innodb-log-file-size=4M",
            f"--user={getpass.getuser()}",
        ]
        options.append(f"--tmpdir={folder}")
        subprocess.run([install, *options, "--auth-root-authentication-method=normal"], capture_output=True, check=True)
        path = Path(folder, "socket")
        own = [f"--socket={path}", "--skip-networking", f"--log-error={folder}/log"]
        with subprocess.Popen([program, *options, *own]) as server:
            try:
                while not path.exists() and server.poll() is None:
                    time.sleep(0.05)
                yield lambda: pymysql.connect(unix_socket=str(path), user="root", database="test")
            finally:
                server.kill()


@contextmanager
def spark():
    """A local Spark with its default memory, on loopback and with no web page."""
    session = pytest.importorskip("pyspark.sql").SparkSession
    installed(shutil.which("java"), "Java")
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "localhost")
        settings = {"driver.host": "127.0.0.1", "driver.bindAddress": "127.0.0.1", "ui.enabled": "false"}
        settings |= {"sql.warehouse.dir": folder, "local.dir": folder, "ui.showConsoleProgress": "false"}
        builder = session.builder.master("local[1]").config(map={f"spark.{key}": v for key, v in settings.items()})
        with builder.getOrCreate() as connection:
            yield lambda: nullcontext(connection)


DIALECTS = {sqlite: "sqlite", duck: "duckdb", postgresql: "postgres", mariadb: "mysql"}
