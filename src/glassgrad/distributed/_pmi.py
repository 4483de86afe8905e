"""The launcher's side of PMI-1, the protocol through which MPICH's ranks find each other.

A rank sends lines such as `cmd=put key=K value=V` down a socket that it inherits, and reads one
line in reply. Serving it here opens no port and shows which ranks have joined and left. MPICH's
own mpiexec listens on every interface, hangs if a rank exits before it joins, and reports success
if one quits halfway with status 0.
"""

import contextlib
import os
import selectors
import signal
import socket
import sys


class Rendezvous:
    """A key-value store and a barrier for `size` ranks on this machine."""

    def __init__(self, size: int, name: str) -> None:
        self.joined: set[int] = set()
        self.finished: set[int] = set()
        self._waiting: dict[int, socket.socket] = {}
        self.aborted: dict[int, int] = {}
        self._size = size
        self._name = name
        self._values = {"PMI_process_mapping": f"(vector,(0,1,{size}))"}
        self._unread = [b""] * size

    def serve(self, rank: int, channel: socket.socket) -> bool:
        """Answer what `rank` has sent. Return False once it has hung up."""
        try:
            data = channel.recv(65536)
        except ConnectionError:
            return False
        *lines, self._unread[rank] = (self._unread[rank] + data).split(b"\n")
        for line in lines:
            words = (word.partition("=") for word in line.decode(errors="replace").split())
            self._answer(rank, channel, {key: value for key, _, value in words})
        return bool(data)

    def _answer(self, rank: int, channel: socket.socket, request: dict[str, str]) -> None:
        match request:
            case {"cmd": "init"}:
                self.joined.add(rank)
                _reply(channel, "response_to_init rc=0 pmi_version=1 pmi_subversion=1")
            case {"cmd": "get_maxes"}:
                _reply(channel, "maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=1024")
            case {"cmd": "get_appnum"}:
                _reply(channel, "appnum rc=0 appnum=0")
            case {"cmd": "get_universe_size"}:
                _reply(channel, f"universe_size rc=0 size={self._size}")
            case {"cmd": "get_my_kvsname"}:
                _reply(channel, f"my_kvsname rc=0 kvsname={self._name}")
            case {"cmd": "put", "key": key, "value": value}:
                self._values[key] = value
                _reply(channel, "put_result rc=0")
            case {"cmd": "get", "key": key} if key in self._values:
                _reply(channel, f"get_result rc=0 value={self._values[key]}")
            case {"cmd": "barrier_in"}:
                self._waiting[rank] = channel
                if len(self._waiting) == self._size:
                    while self._waiting:
                        _reply(self._waiting.popitem()[1], "barrier_out rc=0")
            case {"cmd": "finalize"}:
                self.finished.add(rank)
                _reply(channel, "finalize_ack rc=0")
            case {"cmd": "abort"}:
                self.aborted[rank] = int(request.get("exitcode", 1))
            case _:
                _reply(channel, f"{request.get('cmd')}_result rc=-1 msg=not_found")


def _reply(channel: socket.socket, text: str) -> None:
    # The launcher learns of a dead rank from its exit status.
    with contextlib.suppress(ConnectionError):
        channel.sendall(f"cmd={text}\n".encode())


def _serve_until_all_have_ended(channels: list[socket.socket]) -> None:
    """Each rank has two channels: one for MPI, and one on which it hears of those that end."""
    news = channels[1::2]
    rendezvous = Rendezvous(len(news), f"glassgrad_{os.getpid()}")
    selector = selectors.DefaultSelector()
    for rank, channel in enumerate(channels[::2]):
        selector.register(channel, selectors.EVENT_READ, (rank, channel))
    _tell(news, b"\n")
    while selector.get_map():
        for key, _ in selector.select():
            if not rendezvous.serve(*key.data):
                selector.unregister(key.fileobj)
                _tell(news, key.data[0].to_bytes(4))


def _tell(channels: list[socket.socket], data: bytes) -> None:
    for channel in channels:
        with contextlib.suppress(ConnectionError):
            channel.sendall(data)


# `_meeting.py` runs this file. The fork leaves rank 0 no child to wait for.
if __name__ == "__main__" and not os.fork():
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _serve_until_all_have_ended([socket.socket(fileno=int(word)) for word in sys.argv[1:]])
