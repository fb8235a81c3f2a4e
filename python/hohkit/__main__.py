"""The `hohkit` command as a process of its own, also as `python -m hohkit`."""

import atexit
import gc

# Python's default of 700 searches the libraries' objects for garbage again and again while they load.
_OBJECTS_BEFORE_COLLECTING = 200_000


def run() -> None:
    _delay_collecting()
    # Every file is closed by then, and the system frees the rest faster.
    atexit.register(gc.freeze)
    from hohkit._cli import main

    main(prog_name="hohkit")


def _delay_collecting() -> None:
    """Only the first collection, so that a long batch holds no more garbage than usual."""
    usual = gc.get_threshold()

    def resume(*_: object) -> None:
        gc.set_threshold(*usual)
        gc.callbacks.remove(resume)

    gc.set_threshold(_OBJECTS_BEFORE_COLLECTING)
    gc.callbacks.append(resume)


if __name__ == "__main__":
    run()
