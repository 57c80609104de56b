"""A bare TDS 8 client, for what no driver lets a test send or see. It knows only columns of `int`."""

import socket
import ssl
import struct

BATCH, CALLS, ATTENTION, TOKEN, TRANSACTION, LOGIN, PRELOGIN = 1, 3, 6, 8, 14, 16, 18
HEADERS = struct.pack("<IIHQI", 22, 18, 2, 0, 1)
ENDS = {0xFD: "DONE", 0xFE: "DONEPROC", 0xFF: "DONEINPROC"}


def utf16(text):
    return text.encode("utf-16-le")


def packet(kind, body, status=1):
    return struct.pack(">BBHI", kind, status, len(body) + 8, 0) + body


def token_login(token):
    data = b"\3" + struct.pack("<I", 2 * len(token)) + utf16(token)
    return b"\2" + struct.pack("<I", len(data)) + data


def integer(value, name="", flags=0):
    return bytes([len(name)]) + utf16(name) + bytes([flags, 0x26, 4, 4]) + struct.pack("<i", value)


def text(value):
    return b"\0\0\xe7\x40\x1f" + bytes(5) + struct.pack("<H", 2 * len(value)) + utf16(value)


def call(procedure, *arguments):
    return struct.pack("<H", len(procedure)) + utf16(procedure) + b"\0\0" + b"".join(arguments)


class Wire:
    def __init__(self, server, address, host="localhost"):
        context = ssl.create_default_context(cafile=server.info["ca_bundle"])
        context.set_alpn_protocols(["tds/8.0"])
        plain = socket.create_connection((host, int(address.split(",")[1])), timeout=120)
        self.socket = context.wrap_socket(plain, server_hostname="localhost")
        self.input = self.socket.makefile("rb")
        self.send(PRELOGIN, b"\1\0\x0b\0\1\4\0\x0c\0\1\xff\1\1")
        self.prelogin = self.message()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.input.close()
        self.socket.close()

    def send(self, kind, body=b"", status=0):
        pieces = [body[start : start + 500] for start in range(0, len(body) or 1, 500)]
        flags = [0] * (len(pieces) - 1) + [1]
        flags[0] |= status
        self.socket.sendall(b"".join(packet(kind, *each) for each in zip(pieces, flags, strict=True)))

    def message(self):
        """Empty if the server has closed the connection."""
        body, self.sizes = b"", []
        while header := self.input.read(8):
            self.sizes.append(struct.unpack(">H", header[2:4])[0])
            body += self.input.read(self.sizes[-1] - 8)
            if header[1] & 1:
                break
        return body

    def log_in(self, database, features=b"", user="", password="", packet_size=0):
        hidden = bytes((byte << 4 | byte >> 4) & 0xFF ^ 0xA5 for byte in utf16(password))
        body = bytearray(94)
        for position, field in {40: utf16(user), 44: hidden, 68: utf16(database)}.items():
            struct.pack_into("<HH", body, position, len(body), len(field) // 2)
            body += field
        struct.pack_into("<HH", body, 56, len(body), 4)
        body += struct.pack("<I", len(body) + 4) + features + b"\xff"
        struct.pack_into("<III", body, 0, len(body), 0x74000004, packet_size)
        body[27] = 0x10
        return self.ask(LOGIN, bytes(body))

    def run(self, sql, status=0):
        return self.ask(BATCH, HEADERS + utf16(sql), status)

    def ask(self, *message):
        self.send(*message)
        return self.tokens()

    def tokens(self):
        data, found, columns = bytearray(self.message()), [], []

        def take(layout):
            values = struct.unpack_from("<" + layout, data)
            del data[: struct.calcsize("<" + layout)]
            return values[0] if len(values) == 1 else values

        def name():
            return take(f"{2 * take('B')}s").decode("utf-16-le")

        def cell():
            return take("i") if take("B") else None

        def column():
            return take("IHB")[2] == 0x26 and take("B"), name()

        while data:
            match take("B"):
                case 0xFD | 0xFE | 0xFF as kind:
                    status, _, count = take("HHQ")
                    found.append((ENDS[kind], status, count))
                case 0xAA | 0xAB as kind:
                    number = take("HiBB")[1]
                    take(f"{2 * take('H')}s"), name()
                    found.append(("ERROR" if kind == 0xAA else "INFO", number, name(), take("I")))
                case 0xE3 | 0xAD as kind:
                    content = take(f"{take('H')}s")
                    found.append(("ENVCHANGE", content[0]) if kind == 0xE3 else ("LOGINACK",))
                case 0xAE:
                    while (feature := take("B")) != 0xFF:
                        found.append(("FEATURE", feature, take(f"{take('I')}s")))
                case 0xEE:
                    found.append(("FEDAUTHINFO", take(f"{take('I')}s")[22:].decode("utf-16-le")))
                case 0x81:
                    columns = [column() for _ in range(take("H"))]
                    found.append(("COLUMNS", *(label for _, label in columns)))
                case 0xD1:
                    found.append(("ROW", *(cell() if is_nullable else take("i") for is_nullable, _ in columns)))
                case 0x79:
                    found.append(("RETURNSTATUS", take("i")))
                case 0xAC:
                    found.append(("RETURNVALUE", take("H"), name(), take("BIHBB") and cell()))
                case other:
                    raise AssertionError(f"unknown token {other:#x}")
        return found
