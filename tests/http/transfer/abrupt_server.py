"""A loopback server that refuses, resets and answers early, as the path of each request says.

usage: abrupt_server.py PORT LOG PROTOCOL [CERTIFICATE KEY]

PROTOCOL is "plain", "tls" or "h2". LOG gets a line for each request that arrives.
"""
import collections
import os
import socket
import ssl
import struct
import sys
import threading

import hpack

DATA, HEADERS, RST_STREAM, SETTINGS, GOAWAY, WINDOW_UPDATE = 0, 1, 3, 4, 7, 8
END_STREAM, ACK, END_HEADERS = 1, 1, 4
NO_ERROR, INTERNAL_ERROR, REFUSED_STREAM, HTTP_1_1_REQUIRED = 0, 2, 7, 13
ANSWER = b"the answer"

port, log_path, protocol = int(sys.argv[1]), sys.argv[2], sys.argv[3]
log = open(log_path, "a", buffering=1)
arrivals = collections.Counter()


def arrive(version, path):
    arrivals[path] += 1
    log.write(f"{version} {path}\n")
    return path.split("/")[1:]


def hang_up(peer):
    os.close(peer.detach())
    log.write("hung up\n")
    raise EOFError


def read(peer, size):
    got = b""
    while len(got) < size:
        more = peer.recv(size - len(got))
        if not more:
            raise EOFError
        got += more
    return got


def serve_http1(peer):
    """/early/STATUS/FRAMING/ENDING answers after some of the body. Others wait for all of it."""
    stream = peer.makefile("rb")
    while line := stream.readline():
        what, *how = arrive("h1", line.split()[1].decode())
        length = 0
        while (line := stream.readline().lower()).strip():
            if line.startswith(b"content-length:"):
                length = int(line.split(b":")[1])
        if what != "early":
            body = b"%d" % len(stream.read(length))
            peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
            continue
        status, framing, ending = how
        length -= len(stream.read(arrivals.total() % 4 * 300000))
        header, body = {
            "length": (b"Content-Length: 10\r\n", ANSWER),
            "cut": (b"Content-Length: 11\r\n", ANSWER),
            "chunks": (b"Transfer-Encoding: chunked\r\n", b"a\r\n" + ANSWER + b"\r\n0\r\n\r\n"),
            "half": (b"Transfer-Encoding: chunked\r\n", b"a\r\n" + ANSWER + b"\r\n"),
            "open": (b"", ANSWER),
        }[framing]
        if arrivals.total() % 3 == 0 and ending == "close":
            header += b"Connection: close\r\n"
        peer.sendall(b"HTTP/1.1 %s Early\r\n%s\r\n" % (status.encode(), header))
        peer.sendall(body)
        if ending == "close":
            hang_up(peer)
        if len(stream.read(length)) == length:
            log.write("read it all\n")


class Http2:
    def __init__(self, peer):
        self.peer = peer
        self.encoder, self.decoder = hpack.Encoder(), hpack.Decoder()
        self.sizes = {}  # of the bodies that are being read
        self.answered = set()

    def send(self, kind, flags, stream, payload=b""):
        size = struct.pack(">I", len(payload))[1:]
        self.peer.sendall(size + struct.pack(">BBI", kind, flags, stream) + payload)

    def reset(self, stream, code):
        self.send(RST_STREAM, 0, stream, struct.pack(">I", code))

    def go_away(self, last):
        self.send(GOAWAY, 0, 0, struct.pack(">II", max(last, 0), NO_ERROR))

    def head(self, stream, status, length=None):
        fields = [(":status", status)] + ([] if length is None else [("content-length", length)])
        self.send(HEADERS, END_HEADERS, stream, self.encoder.encode(fields))

    def answer(self, stream, body):
        self.head(stream, 200, len(body))
        self.send(DATA, END_STREAM, stream, body)

    def close(self):
        """Lingers, so that what was sent is not lost to a reset."""
        socket.socket.shutdown(self.peer, socket.SHUT_WR)
        while socket.socket.recv(self.peer, 65536):
            pass
        raise EOFError

    def begin(self, stream, path):
        what, *how = arrive("h2", path)
        misbehaves = not how or not how[0].isdigit() or arrivals[path] <= int(how[0])
        if what == "early":
            status, framing, ending = how
            self.head(stream, status, {"length": 10, "cut": 11}.get(framing))
            self.send(DATA, 0 if framing in ("cut", "half") else END_STREAM, stream, ANSWER)
            if ending == "close":
                hang_up(self.peer)
            if ending == "decline":
                self.reset(stream, NO_ERROR)
            if ending == "read":
                self.sizes[stream] = 0
                self.answered.add(stream)
        elif what == "flood":
            self.head(stream, 200)
            for _ in range(16):
                self.send(DATA, 0, stream, bytes(16384))
            if how == ["reset"]:
                self.reset(stream, INTERNAL_ERROR)
        elif what == "hold":
            pass
        elif what == "ok" or not misbehaves:
            self.sizes[stream] = 0
        elif what in ("refuse", "http1", "reset"):
            codes = {"refuse": REFUSED_STREAM, "http1": HTTP_1_1_REQUIRED, "reset": INTERNAL_ERROR}
            self.reset(stream, codes[what])
        else:
            if what == "reset-and-leave":
                self.reset(stream, INTERNAL_ERROR)
            if what != "drop":
                self.go_away(stream - 2 if what == "leave-out" else stream)
            self.close()

    def serve(self):
        read(self.peer, len(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"))
        self.send(SETTINGS, 0, 0)
        self.send(WINDOW_UPDATE, 0, 0, struct.pack(">I", 1 << 30))
        while True:
            start = read(self.peer, 9)
            kind, flags, stream = struct.unpack(">BBI", start[3:])
            payload = read(self.peer, int.from_bytes(start[:3], "big"))
            if kind == SETTINGS and not flags & ACK:
                self.send(SETTINGS, ACK, 0)
            if kind == HEADERS:
                self.begin(stream, dict(self.decoder.decode(payload))[":path"])
            if kind == DATA and payload and stream in self.sizes:
                self.sizes[stream] += len(payload)
                self.send(WINDOW_UPDATE, 0, stream, struct.pack(">I", len(payload)))
            if kind in (HEADERS, DATA) and flags & END_STREAM and stream in self.sizes:
                size = self.sizes.pop(stream)
                if stream in self.answered:
                    log.write("read it all\n")
                else:
                    self.answer(stream, b"%d" % size)


def serve(peer):
    try:
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if protocol != "plain":
            peer = context.wrap_socket(peer, server_side=True)
        if protocol == "h2" and peer.selected_alpn_protocol() == "h2":
            Http2(peer).serve()
        else:
            serve_http1(peer)
    except (EOFError, OSError):
        pass
    peer.close()


if protocol != "plain":
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*sys.argv[4:6])
    context.set_alpn_protocols(["h2", "http/1.1"] if protocol == "h2" else ["http/1.1"])
listener = socket.create_server(("127.0.0.1", port))
while True:
    threading.Thread(target=serve, args=(listener.accept()[0],), daemon=True).start()
