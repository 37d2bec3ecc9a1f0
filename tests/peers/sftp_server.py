"""An SFTP server on loopback for the tests, with the habits of some partners' servers."""

import argparse
import asyncio
import os
from pathlib import Path
from typing import Any

import asyncssh

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="has the home, the host key and the account's secrets")
parser.add_argument("port", type=int)
parser.add_argument("--no-rename", action="store_true", help="forbid renames")
parser.add_argument("--replacing-rename", action="store_true", help="let a plain rename replace a file")
parser.add_argument("--keyboard-interactive", action="store_true", help="ask for the password only in a dialogue")
parser.add_argument("--short-reads", action="store_true", help="answer a read with at most 10,000 bytes")
parser.add_argument("--old", action="store_true", help="have only SHA-1 for the key exchange and the MAC")
options = parser.parse_args()


class Login(asyncssh.SSHServer):  # type: ignore[misc, unused-ignore]
    def password_auth_supported(self) -> bool:
        return True

    def validate_password(self, username: str, password: str) -> bool:
        is_right = (username, password + "\n") == ("acme", (options.folder / "secrets/sftp/password").read_text())
        print("Accepted password" if is_right else "Failed password", flush=True)
        return is_right

    def kbdint_auth_supported(self) -> bool:
        return bool(options.keyboard_interactive)

    def get_kbdint_challenge(self, username: str, lang: str, submethods: str) -> Any:
        return "", "", "en", [("Password: ", False)]

    def validate_kbdint_response(self, username: str, responses: Any) -> bool:
        return self.validate_password(username, responses[0])


class Files(asyncssh.SFTPServer):  # type: ignore[misc, unused-ignore]
    def __init__(self, channel: Any) -> None:
        super().__init__(channel, chroot=bytes(options.folder / "home"))

    def read(self, file_obj: Any, offset: int, size: int) -> Any:
        return super().read(file_obj, offset, min(size, 10_000) if options.short_reads else size)

    def rename(self, oldpath: bytes, newpath: bytes) -> Any:
        if options.no_rename or options.replacing_rename:
            return self.posix_rename(oldpath, newpath)
        return super().rename(oldpath, newpath)

    def posix_rename(self, oldpath: bytes, newpath: bytes) -> None:
        if options.no_rename:
            raise asyncssh.SFTPPermissionDenied("renames are not allowed")
        os.replace(self.map_path(oldpath), self.map_path(newpath))


async def serve() -> None:
    old = {"kex_algs": ["diffie-hellman-group14-sha1"], "encryption_algs": ["aes128-ctr"], "mac_algs": ["hmac-sha1"]}
    server = await asyncssh.listen(
        "127.0.0.1",
        options.port,
        server_factory=Login,
        sftp_factory=Files,
        server_host_keys=[options.folder / "host-ed25519"],
        password_auth=not options.keyboard_interactive,
        gss_host=None,
        config=None,
        **(old if options.old else {}),
    )
    await server.wait_closed()


asyncio.run(serve())
