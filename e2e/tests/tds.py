"""SQL over TDS, through mssql-python. Each connection is a process of its own, under `muslin exec`.

    with tds.connect(server, "WH") as db:
        assert db.run("select ? + 1", 1) == [(2,)]
        assert "Invalid object name" in db.error("select * from missing")

Its Rust driver is the default, because the ODBC one needs Debian's packages and so a slow test.
"""

import os
import pickle
import signal
import struct
import subprocess
import sys

RUST, ODBC = "mssql-odbc", "msodbcsql18"


class SqlError(Exception):
    pass


def address(server, workspace_id=None):
    """`localhost,PORT` of a workspace that has a SQL item or a lakehouse. The default is the one that was loaded."""
    base = f"/v1/workspaces/{workspace_id or server.ids()[0]}"
    for item in server.call("GET", f"{base}/items")["value"]:
        collection = {"Warehouse": "warehouses", "SQLEndpoint": "sqlEndpoints"}.get(item["type"])
        if collection:
            return server.call("GET", f"{base}/{collection}/{item['id']}/connectionString")["connectionString"]
    raise AssertionError("the workspace has no SQL item")


def connect(server, database, user="administrator", workspace_id=None, autocommit=True, driver=RUST):
    """Raises SqlError if the login fails."""
    target = f"Server={address(server, workspace_id)};Database={{{database}}};Encrypt=yes"
    command = server.workspace.command("exec") + ["--", sys.executable, __file__]
    return Connection(command, driver, (target, server.token("database", user), autocommit))


class Connection:
    def __init__(self, command, driver, login):
        environment = {**os.environ, "MSSQL_PYTHON_NATIVE_PROVIDER": driver}
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        try:
            self.pid = self.ask("open", *login)
        except SqlError:
            self.close()
            raise

    def ask(self, *request):
        pickle.dump(request, self.process.stdin)
        self.process.stdin.flush()
        error, answer = pickle.load(self.process.stdout)
        if error:
            raise SqlError(error)
        return answer

    def results(self, sql, *parameters):
        """The rows of every result, as lists of tuples."""
        return self.ask("execute", sql, parameters)

    def run(self, sql, *parameters):
        """The rows of the last result, or None."""
        return (self.results(sql, *parameters) or [None])[-1]

    def value(self, sql, *parameters):
        ((value,),) = self.run(sql, *parameters)
        return value

    def error(self, sql, *parameters):
        """The message of a batch that must fail."""
        try:
            self.run(sql, *parameters)
        except SqlError as error:
            return str(error)
        raise AssertionError(f"this did not fail: {sql}")

    def commit(self):
        self.ask("commit")

    def rollback(self):
        self.ask("rollback")

    def kill(self):
        """Drops the connection with no goodbye."""
        os.kill(self.pid, signal.SIGKILL)
        self.close()

    def close(self):
        self.process.stdin.close()
        self.process.wait()
        self.process.stdout.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class Worker:
    def open(self, target, token, autocommit):
        token = token.encode("utf-16-le")
        attributes = {1256: struct.pack("<I", len(token)) + token}
        self.connection = mssql_python.connect(target, autocommit=autocommit, attrs_before=attributes)
        return os.getpid()

    def execute(self, sql, parameters):
        with self.connection.cursor() as cursor:
            cursor.execute(sql, *parameters)
            results = []
            while True:
                if cursor.description:
                    results.append([tuple(row) for row in cursor.fetchall()])
                if not cursor.nextset():
                    return results

    def commit(self):
        self.connection.commit()

    def rollback(self):
        self.connection.rollback()


if __name__ == "__main__":
    import mssql_python

    mssql_python.pooling(enabled=False)
    worker = Worker()
    while sys.stdin.buffer.peek(1):
        method, *arguments = pickle.load(sys.stdin.buffer)
        try:
            reply = None, getattr(worker, method)(*arguments)
        except mssql_python.Error as failure:
            reply = str(failure), None
        pickle.dump(reply, sys.stdout.buffer)
        sys.stdout.buffer.flush()
