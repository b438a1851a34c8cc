"""Binds and connects ZeroMQ sockets, with CURVE and an allow-list where an endpoint has keys."""

import ipaddress
import os
import socket as sockets

import msgspec
import zmq

from fexpr_stream.errors import BAD_USAGE, UserError

from .allow_list import AllowList, admit_only


class Curve(msgspec.Struct, frozen=True):
    """One member's keys, in Z85."""

    public: str
    secret: str
    server: str
    """The public key of the side that binds."""
    allowed: tuple[str, ...] = ()
    """Patterns for the key files of the peers that may connect. The holder of these very keys always may."""


class Endpoint(msgspec.Struct, frozen=True):
    address: str
    curve: Curve | None = None


def new_socket(kind: int, max_part_bytes: int = -1) -> zmq.Socket:
    """A socket of the process's one context. A peer that sends a larger part is cut off."""
    socket: zmq.Socket = zmq.Context.instance().socket(kind)
    socket.maxmsgsize = max_part_bytes
    return socket


def bind(socket: zmq.Socket, endpoint: Endpoint) -> None:
    """Listen. A socket file is made for this user alone, and never taken from a process that is using it."""
    address = endpoint.address
    _prepare(socket, endpoint)
    if endpoint.curve:
        admit_only(socket, AllowList(endpoint.curve.public, endpoint.curve.allowed))
    if address.startswith("ipc://") and is_listening(address):
        raise UserError(f"{address} is in use. Stop the program that has it, or choose another address.")
    umask = os.umask(0o077)
    try:
        socket.bind(address.replace("//localhost:", "//127.0.0.1:"))
    except zmq.ZMQError as error:
        if error.errno == zmq.EADDRINUSE:
            raise UserError(f"{address} is in use. Stop the program that has it, or choose another port.") from None
        raise UserError(f"cannot listen on {address}: {zmq.strerror(error.errno or 0)}", BAD_USAGE) from None
    finally:
        os.umask(umask)


def connect(socket: zmq.Socket, endpoint: Endpoint) -> None:
    """Connect now or whenever the peer appears, and again after any break."""
    _prepare(socket, endpoint)
    socket.reconnect_ivl = 25
    socket.reconnect_ivl_max = 100
    socket.connect_timeout = 3000
    if endpoint.curve:
        socket.curve_serverkey = endpoint.curve.server.encode()
    try:
        socket.connect(endpoint.address)
    except zmq.ZMQError as error:
        raise UserError(f"cannot connect to {endpoint.address}: {zmq.strerror(error.errno or 0)}", BAD_USAGE) from None


def notice_silence(socket: zmq.Socket) -> None:
    """Cut a link that has gone quiet without closing. Only for links whose far end always keeps reading."""
    socket.heartbeat_ivl = 1000
    socket.heartbeat_timeout = 3000


def close_all() -> None:
    """Close every socket, and give what was sent a moment to leave."""
    zmq.Context.instance().destroy(linger=200)


def is_local(address: str) -> bool:
    """Whether only this machine can reach the address."""
    if address.startswith("ipc://"):
        return True
    host, _ = _host_and_port(address)
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def is_listening(address: str) -> bool:
    """Whether a process has bound this socket file or loopback port."""
    on_file = address.startswith("ipc://")
    with sockets.socket(sockets.AF_UNIX if on_file else sockets.AF_INET) as probe:
        probe.settimeout(1)
        try:
            host, port = _host_and_port(address)
            probe.connect(address.removeprefix("ipc://") if on_file else (host, int(port)))
        except OSError:
            return False
        return True


def _host_and_port(address: str) -> tuple[str, str]:
    host, _, port = address.removeprefix("tcp://").rpartition(":")
    return host.strip("[]"), port


def _prepare(socket: zmq.Socket, endpoint: Endpoint) -> None:
    socket.linger = 0
    socket.handshake_ivl = 3000
    socket.ipv6 = "[" in endpoint.address
    socket.tcp_keepalive, socket.tcp_keepalive_idle, socket.tcp_keepalive_intvl = 1, 10, 2
    if endpoint.curve:
        socket.curve_publickey = endpoint.curve.public.encode()
        socket.curve_secretkey = endpoint.curve.secret.encode()
