"""Draws the README's picture. Run it from anywhere: python docs/make_pictures.py"""

from pathlib import Path

import nncli

DOCS = Path(__file__).parent

if __name__ == "__main__":
    nncli.plot(DOCS.parent / "configs" / "xnor.yaml", [0, 0]).save(DOCS / "images" / "xnor.png")
