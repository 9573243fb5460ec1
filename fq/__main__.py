"""The `fq` command. It lives for a moment, so it skips the garbage collector and Python's slow shutdown."""

import gc
import os
import sys


def _fill_closed_streams() -> None:
    """After `>&-`, the next file to be opened would get the output."""
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
            setattr(sys, name, open(descriptor, "w" if descriptor else "r"))  # noqa: SIM115


def main() -> None:
    gc.disable()
    _fill_closed_streams()
    try:
        from fq.cli.main import run

        code = run(sys.argv[1:])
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
