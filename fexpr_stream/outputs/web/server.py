"""The web port: its routes, its headers, and telling the user where it is."""

import errno
import logging
import os
import sys
import threading
import webbrowser

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from fexpr_stream.errors import UserError
from fexpr_stream.runtime.plans import OutputsPlan
from fexpr_stream.settings.outputs import DEFAULT_PREVIEW_PORT, host_and_port

from ..output import Output
from .access import OriginCheck
from .health import Health
from .page_files import page_files
from .picture_token import RedirectFile, read_token, token_path
from .pictures import PictureRelay
from .websocket import WebSockets

HOST = "127.0.0.1"
_SPARE_PORTS = range(DEFAULT_PREVIEW_PORT + 100, DEFAULT_PREVIEW_PORT + 120)
"""Tried in order, so that a restarted service is likely to be where its open pages look for it."""
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

log = logging.getLogger(__name__)


class WebServer(Output):
    def __init__(self, plan: OutputsPlan, health: Health, sockets: WebSockets, pictures: PictureRelay) -> None:
        self._plan = plan
        self._health = health
        self._sockets = sockets
        self._pictures = pictures
        self._origins = OriginCheck(plan.settings.allow_origin)
        self._page = page_files()
        self._redirect: RedirectFile | None = None

    async def open(self) -> None:
        settings = self._plan.settings
        # aiohttp logs a traceback for each malformed request, so anyone who can reach the port could fill the log.
        logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
        if settings.health:
            app = web.Application()
            app.add_routes(self._health.routes())
            await _listen(app, *host_and_port(settings.health))

        app = web.Application(middlewares=[self._guard])
        app.add_routes([*self._health.routes(), web.get("/ws", self._sockets.serve), web.get("/", self._serve_root)])
        if settings.preview:
            app.add_routes([web.get("/pictures", self._pictures.serve), web.get("/{name}", self._serve_file)])
        if settings.preview_port is not None:
            port = await _listen(app, HOST, settings.preview_port)
        elif (port := await _listen(app, HOST, DEFAULT_PREVIEW_PORT, *_SPARE_PORTS, 0)) != DEFAULT_PREVIEW_PORT:
            log.warning("port %d is busy, so the web port is %d", DEFAULT_PREVIEW_PORT, port)
        self._announce(f"{HOST}:{port}")

    def tick(self, now_s: float) -> None:
        if self._redirect and (self._pictures.has_been_watched or now_s > self._redirect.expires_s):
            self._redirect.remove()
            self._redirect = None

    async def close(self) -> None:
        if self._redirect:
            self._redirect.remove()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self._origins.check(request)
        response = await handler(request)
        if not response.prepared:
            response.headers.update(_HEADERS)
            if origin := request.headers.get("Origin"):
                response.headers["Access-Control-Allow-Origin"] = origin
        return response

    async def _serve_root(self, request: web.Request) -> web.StreamResponse:
        if request.headers.get("Upgrade", "").lower() == "websocket":
            return await self._sockets.serve(request)
        if not self._plan.settings.preview:
            raise web.HTTPNotFound(text="The preview is off. This port serves /ws, /status and /metrics.\n")
        return await self._serve_file(request)

    async def _serve_file(self, request: web.Request) -> web.Response:
        name = request.match_info.get("name", "index.html")
        if name not in self._page:
            raise web.HTTPNotFound
        return web.Response(body=self._page[name], content_type=_TYPES[name.rpartition(".")[2]], charset="utf-8")

    def _announce(self, address: str) -> None:
        plan, url = self._plan, f"http://{address}/"
        if not plan.settings.preview:
            log.info("WebSocket: ws://%s/ws  health: %sstatus", address, url)
            return
        try:
            private_url = f"{url}#token={read_token()}" if plan.pictures else url
        except OSError as error:
            log.warning("preview: %s (with no pictures: cannot write %s: %s)", url, token_path(), error.strerror)
            return
        if plan.terminal or not plan.pictures:
            log.info("preview: %s", private_url)
        else:
            log.info("preview: %s (its pictures need the token in %s)", url, token_path())
        if plan.first and plan.terminal and _has_desktop():
            self._open_browser(private_url)

    def _open_browser(self, url: str) -> None:
        # Windows hides a command line from other users, and may open a file's address in an editor.
        if sys.platform != "win32":
            try:
                self._redirect = RedirectFile(url)
            except OSError as error:
                log.warning("open that address yourself: the home folder cannot be written (%s)", error.strerror)
                return
            url = self._redirect.url
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()  # Some browsers block it.


async def _listen(app: web.Application, host: str, *ports: int) -> int:
    """Serve on the first of the ports that is free, and return it."""
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    for port in ports:
        try:
            await web.TCPSite(runner, host, port).start()
            return runner.addresses[0][1]
        except OSError as error:
            failure = error
    if failure.errno == errno.EADDRINUSE:
        raise UserError(f"port {port} on {host} is in use. Stop the program that has it, or choose another port.")
    raise UserError(f"cannot listen on {host}:{port}: {failure.strerror or failure}")


def _is_our_fault(entry: logging.LogRecord) -> bool:
    return not (entry.exc_info and isinstance(entry.exc_info[1], HttpProcessingError | ConnectionError))


def _has_desktop() -> bool:
    if "SSH_CONNECTION" in os.environ:
        return False
    return sys.platform in ("darwin", "win32") or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
