"""The web view: pages, a read-only API, and the guard in front of every route."""

from fastapi import FastAPI

from monitor.config.root import Config
from monitor.server.web.api import api_routes
from monitor.server.web.guard import Guard, check_exposure
from monitor.server.web.head import HeadAsGet
from monitor.server.web.layout import add_error_pages
from monitor.server.web.pages import page_routes
from monitor.server.web.reader import Reader
from monitor.server.web.slashes import WithoutTrailingSlash
from monitor.store.database import Store

__all__ = ["add_web_view", "check_exposure"]


def add_web_view(app: FastAPI, config: Config, store: Store) -> None:
    """The guard also covers the app's other routes, but for /healthz and /readyz."""
    reader = Reader(config, store)
    app.include_router(api_routes(reader))
    app.include_router(page_routes(reader))
    add_error_pages(app)
    app.router.redirect_slashes = False
    app.add_middleware(WithoutTrailingSlash)
    app.add_middleware(HeadAsGet)
    app.add_middleware(Guard, service=config.service)
