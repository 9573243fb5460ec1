"""The `fq` command. It lives for a moment, so it skips the garbage collector and Python's slow shutdown."""

import gc
import io
import os
import sys


def _fill_closed_streams() -> None:
    """After `>&-`, the next file to be opened would get the output."""
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
            setattr(sys, name, open(descriptor, "w" if descriptor else "r"))  # noqa: SIM115


def _run(args: list[str]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # an ASCII locale would turn data into `?`
    if args[:1] == ["ask"]:
        from fq.cli.output import exit_code_of
        from fq.cli.turn_options import read_plainly
        from fq.cli.turns import ask_words

        if plain := read_plainly(args[1:]):
            return exit_code_of(lambda: ask_words(plain[0], **plain[1]))
    from fq.cli.main import run

    return run(args)


def main() -> None:
    gc.disable()
    _fill_closed_streams()
    try:
        code = _run(sys.argv[1:])
        sys.stdout.flush()
        sys.stderr.flush()
    except BrokenPipeError:  # as after `| head -1`
        code = 0
    except KeyboardInterrupt:
        code = 130
    except OSError as error:
        os.write(2, f"fq: Cannot write the output: {error.strerror}.\n".encode())
        code = 1
    os._exit(code)


if __name__ == "__main__":
    main()
