"""The system call filter of the Linux sandbox.

A read-only mount does not stop a connection to a Unix socket on it, and such sockets (fq's own, Docker's, a
session bus, tmux) lead out of the sandbox. So only the socket families that a network namespace contains
can be opened.
"""

import errno
import struct

# For each machine: its audit number, and the numbers of socket, socketpair and the kernel keyring's calls.
MACHINES = {
    "x86_64": (0xC000003E, 41, 53, (248, 249, 250)),
    "aarch64": (0xC00000B7, 198, 199, (217, 218, 219)),
}
_IO_URING_SETUP = 425  # its rings open sockets without the socket call
_X32_CALLS = 0x40000000
_CONTAINED_FAMILIES = (2, 10, 16)  # IPv4, IPv6, netlink
_CONNECTED_TYPES = (1, 5)  # stream, seqpacket; one of a datagram pair could be pointed elsewhere

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_CALL, _MACHINE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.EPERM


def _step(code: int, value: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("=HBBI", code, if_true, if_false, value)


def _when(value: int, steps: list[bytes], test: int = _IF_EQUAL) -> list[bytes]:
    return [_step(test, value, if_false=len(steps)), *steps]


def _only(values: tuple[int, ...]) -> list[bytes]:
    allowed = [step for value in values for step in _when(value, [_step(_RETURN, _ALLOW)])]
    return [*allowed, _step(_RETURN, _REFUSE)]


def socket_filter(machine: str) -> bytes:
    """A classic BPF program, as bubblewrap's --seccomp takes it."""
    audit, socket, socketpair, keyring = MACHINES[machine]
    refuse = [_step(_RETURN, _REFUSE)]
    native = [
        _step(_LOAD, _CALL),
        *_when(_X32_CALLS, refuse, _IF_AT_LEAST),
        *(step for call in (_IO_URING_SETUP, *keyring) for step in _when(call, refuse)),
        *_when(socket, [_step(_LOAD, _FIRST_ARGUMENT), *_only(_CONTAINED_FAMILIES)]),
        *_when(socketpair, [_step(_LOAD, _SECOND_ARGUMENT), _step(_AND, 0xF), *_only(_CONNECTED_TYPES)]),
        _step(_RETURN, _ALLOW),
    ]
    return b"".join([_step(_LOAD, _MACHINE), *_when(audit, native), *refuse])
