"""Which local user is at the other end of a TCP connection. Only Linux tells (sock_diag)."""

import ipaddress
import socket
import struct
import sys

NOBODY = -1
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, _TCP_LISTEN = 4, 20, 1, 10
_HEADER = struct.Struct("=IHHII")
_STATE_UID_INODE = struct.Struct("=xB62xII")


def peer_uid(client: tuple[str, int], server: tuple[str, int]) -> int | None:
    """None if the peer is on another machine, or the system does not say."""
    if sys.platform != "linux":
        return None
    source, target = (ipaddress.ip_address(host.partition("%")[0]) for host in (client[0], server[0]))
    family = socket.AF_INET if source.version == 4 else socket.AF_INET6
    query = struct.pack("=BBxxI", family, socket.IPPROTO_TCP, 0xFFFFFFFF)
    query += struct.pack("!HH16s16sIq", client[1], server[1], source.packed, target.packed, 0, -1)
    try:
        with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
            kernel.send(_HEADER.pack(_HEADER.size + len(query), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, 1, 0) + query)
            reply = kernel.recv(4096)
    except OSError:
        return None
    if _HEADER.unpack_from(reply)[1] == _SOCK_DIAG_BY_FAMILY:
        state, uid, inode = _STATE_UID_INODE.unpack_from(reply, _HEADER.size)
        if inode and state != _TCP_LISTEN:
            return int(uid)
    # A local peer must not pass for a remote one by closing its socket as soon as it has sent.
    return NOBODY if source.is_loopback or source == target else None


def tells_users_apart(listener: socket.socket) -> bool:
    """Whether this kernel answers, tried on a connection of our own. One without the module finds no socket at all."""
    address = listener.getsockname()[:2]
    with socket.socket(listener.family) as probe:
        probe.connect(address)
        return peer_uid(probe.getsockname()[:2], probe.getpeername()[:2]) not in (None, NOBODY)
