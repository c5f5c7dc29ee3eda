"""A TCP proxy on loopback, so that a test can take away a database that other tests share."""

import select
import socket
import threading
from contextlib import suppress

import sqlalchemy as sa


class Proxy:
    """Use in `with`. `url` reaches the database through it."""

    def __init__(self, database_url):
        url = sa.make_url(database_url)
        self._server = url.host, url.port or (5432 if "postgres" in url.drivername else 3306)
        self._listener = socket.create_server(("127.0.0.1", 0))
        plain = {"sslmode": "disable"} if "postgres" in url.drivername else {"ssl_disabled": "1"}
        url = url.set(port=self._listener.getsockname()[1]).update_query_dict(plain)
        self.url = url.render_as_string(hide_password=False)
        self.state = "up"  # or "down", which drops connections, or "silent", which holds them
        self.tripped = threading.Event()
        self._trap = None
        self._closed = False

    def turn(self, state, at):
        """Change state when a client next sends the text `at`, which is then held back."""
        self.tripped.clear()
        self._trap = at.encode(), state

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.state, self._closed = "down", True

    def _accept(self):
        with self._listener:
            while not self._closed:
                if select.select([self._listener], [], [], 0.05)[0]:
                    client = self._listener.accept()[0]
                    threading.Thread(target=self._relay, args=[client], daemon=True).start()

    def _relay(self, client):
        with suppress(OSError), client, socket.create_connection(self._server) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while self.state != "down":
                for end in select.select([client, server], [], [], 0.02)[0]:
                    data, trap = end.recv(65536), self._trap
                    if not data:
                        return
                    if trap and end is client and trap[0] in data:
                        self.state, self._trap = trap[1], None
                        self.tripped.set()
                    if self.state == "up":
                        (server if end is client else client).sendall(data)
