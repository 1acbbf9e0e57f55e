"""Starts the GitHub Action, in its container and on the host."""

import gc
import signal
import sys

if __name__ == "__main__":
    # A cancellation during the imports waits until the Action can report it.
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
    # Imports make many objects that all stay, so looking for garbage among them is wasted.
    gc.set_threshold(100_000)

    from gate_action.action.main import main

    code = main()
    gc.freeze()  # Likewise at exit.
    sys.exit(code)
