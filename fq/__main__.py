"""The `fq` command. It lives for a moment, so it skips the garbage collector and Python's slow shutdown."""

import gc
import os
import sys


def main() -> None:
    gc.disable()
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
