"""The host process: commands on standard input, events on standard output. It ends when its input does."""

import os
import threading
import traceback
from queue import SimpleQueue

from llm_ls.core.wire import COMMANDS, Command, Event, claim_stdio, frame, read_frames

# Tokenizing recurses deeply, and some systems give a thread as little as 512 KB.
MODEL_THREAD_STACK = 64 * 2**20


def main() -> None:
    reader, writer = claim_stdio()
    os.environ.setdefault("GGML_NO_BACKTRACE", "1")  # or an abort starts a debugger
    inbox: SimpleQueue[Command] = SimpleQueue()

    def send(event: Event) -> None:
        writer.write(frame(event))
        writer.flush()

    def run_model() -> None:
        try:
            from llm_ls.host.serve import serve  # slow, and the input is to be watched meanwhile

            serve(inbox, send)
        except BrokenPipeError:
            pass
        except Exception:
            traceback.print_exc()
        os._exit(1)

    threading.stack_size(MODEL_THREAD_STACK)
    threading.Thread(target=run_model, daemon=True).start()
    for body in read_frames(reader):
        inbox.put(COMMANDS.decode(body))
    os._exit(0)  # at once, even in the middle of a load or a batch


if __name__ == "__main__":
    main()
