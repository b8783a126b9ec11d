"""Loopback senders of MPEG-TS."""

import socket
import struct
import threading
from contextlib import contextmanager
from itertools import cycle, takewhile

_DATAGRAM = 7 * 188


def _datagrams(data):
    return [data[first : first + _DATAGRAM] for first in range(0, len(data), _DATAGRAM)]


def serve_folder(server, folder):
    def answer(handler):
        data = (folder / handler.path[1:]).read_bytes()
        handler.reply(data, len(data))

    server.answer = answer


@contextmanager
def udp(data):
    """An address to which ``data`` is sent, over and over."""
    with socket.socket(type=socket.SOCK_DGRAM) as spare:
        spare.bind(("127.0.0.1", 0))
        address = spare.getsockname()
    stop = threading.Event()

    def broadcast():
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            for datagram in takewhile(lambda _: not stop.wait(0.004), cycle(_datagrams(data))):
                sender.sendto(datagram, address)

    threading.Thread(target=broadcast, daemon=True).start()
    try:
        yield f"udp://127.0.0.1:{address[1]}?localaddr=127.0.0.1"
    finally:
        stop.set()


def rtsp(data):
    """An address that answers one client with ``data`` in RTP packets, interleaved on its own connection."""
    listener = socket.create_server(("127.0.0.1", 0))
    description = "v=0\r\ns=test\r\nm=video 0 RTP/AVP 33\r\na=control:track\r\n"

    def serve():
        with listener, listener.accept()[0] as connection, connection.makefile("rb") as lines:
            method, sequence = b"", 0
            while method != b"PLAY":
                method = b"".join(takewhile(bytes.strip, lines)).split()[0]
                sequence += 1
                body = description if method == b"DESCRIBE" else ""
                connection.sendall(
                    f"RTSP/1.0 200 OK\r\nCSeq: {sequence}\r\nSession: 1\r\nContent-Length: {len(body)}\r\n"
                    f"Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n{body}".encode()
                )
            for number, datagram in enumerate(_datagrams(data)):
                packet = struct.pack(">BBHII", 0x80, 33, number, number, 1) + datagram
                connection.sendall(struct.pack(">cBH", b"$", 0, len(packet)) + packet)

    address = f"rtsp://127.0.0.1:{listener.getsockname()[1]}/live"
    threading.Thread(target=serve, daemon=True).start()
    return address
