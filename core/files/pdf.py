"""The text of a PDF. A child process reads it, since a malformed one can take for ever."""

import io
import subprocess
import sys

LARGEST = 50 << 20
_LONGEST_SECONDS = 60


def text_of(content: bytes) -> str:
    """Blocks. Empty for a scan, and for a file that is locked or damaged."""
    try:
        done = subprocess.run(
            [sys.executable, "-I", __file__],
            input=content,
            capture_output=True,
            env={},
            timeout=_LONGEST_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return ""
    return done.stdout.decode(errors="replace").replace("\0", "").strip()


def main() -> None:
    from pypdf import PdfReader

    for number, page in enumerate(PdfReader(io.BytesIO(sys.stdin.buffer.read())).pages, 1):
        if text := page.extract_text().strip():
            sys.stdout.buffer.write(f"[Page {number}]\n{text}\n".encode(errors="replace"))


if __name__ == "__main__":
    main()
