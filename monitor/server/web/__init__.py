"""The web view: pages, an API, and the guard in front of every route."""

from fastapi import FastAPI

from monitor.config.root import Config
from monitor.server.web import alert_page, api, pages
from monitor.server.web.access.guard import Guard, check_exposure
from monitor.server.web.access.routes import ClosedUnlessOpened
from monitor.server.web.access.sessions import Sessions
from monitor.server.web.head import HeadAsGet
from monitor.server.web.layout import add_error_pages
from monitor.server.web.memory import Memory
from monitor.server.web.slashes import WithoutTrailingSlash
from monitor.store.database import Store

__all__ = ["add_web_view", "check_exposure"]


def add_web_view(app: FastAPI, config: Config, store: Store) -> None:
    """The guard also covers the app's other routes, but for /healthz and /readyz."""
    app.state.config, app.state.store, app.state.memory = config, store, Memory()
    for module in (api, pages, alert_page):
        # Added one by one, so that it can be told which of them a request is for.
        app.router.routes.extend(module.router.routes)
    add_error_pages(app)
    app.router.redirect_slashes = False
    app.add_middleware(ClosedUnlessOpened, routes=app.router.routes)
    sessions = None
    if settings := config.service.sign_in:
        from monitor.server.web.access.sign_in import add_sign_in  # Authlib is slow to import

        add_sign_in(app, sessions := Sessions(settings, config.service.public_url, store))
    app.add_middleware(WithoutTrailingSlash)
    app.add_middleware(HeadAsGet)
    app.add_middleware(Guard, config=config, sessions=sessions)
