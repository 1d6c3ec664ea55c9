import argparse
import threading
from contextlib import suppress

from shop.layouts import LAYOUTS
from shop.server import PORT, Shop, serve

parser = argparse.ArgumentParser(prog="python -m shop", description="Serves the example shop until Ctrl-C.")
parser.add_argument("layout", nargs="?", choices=LAYOUTS, default="classic")
parser.add_argument("--after", type=int, default=0, help="serve this many plant pages in the classic layout first")
arguments = parser.parse_args()
with serve(Shop(arguments.layout, arguments.after).answer, PORT) as url, suppress(KeyboardInterrupt):
    print(f"The shop is at {url}/shelf/1", flush=True)
    threading.Event().wait()
